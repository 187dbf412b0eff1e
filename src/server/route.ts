import type { z } from 'zod'
import type { Role } from '../protocol/types.js'
import type { RequestContext } from '../runmgr/request/context.js'
import type { Services } from './services.js'

export const PROJECT = '/v1/projects/{project}'

/** For reports and other work that is no check. */
export const PATIENT_MS = 60_000

interface Given<Input> {
  context: RequestContext
  /** The path's parameter after the project, if it has one. */
  id: string
  input: Input
  services: Services
}

/** One definition gives the validation, the handler's types and the OpenAPI operation. */
export interface Route<Input extends z.ZodType = z.ZodType, Output extends z.ZodType = z.ZodType> {
  operationId: string
  method: 'get' | 'post' | 'put' | 'delete'
  path: string
  summary: string
  role: Role
  /** The query of a GET, or else the body. */
  input?: Input
  /** Without one the route answers 204. A string is sent as plain text. */
  output?: Output
  status?: 201
  /** A `check` reads providers, within the configured deadline. `closing` ends work that was paid for, and is shed last. */
  work?: 'check' | 'closing'
  /** In place of the usual 3 seconds. */
  timeoutMs?: number
  handle(given: Given<z.output<Input>>): Promise<z.output<Output>>
}

export const route = <Input extends z.ZodType, Output extends z.ZodType>(definition: Route<Input, Output>): Route =>
  definition

/** Makes routes that have `shared` in common. */
export const routeWith =
  (shared: Pick<Route, 'method' | 'role' | 'work' | 'timeoutMs'>) =>
  <Input extends z.ZodType, Output extends z.ZodType>(own: Omit<Route<Input, Output>, 'method' | 'role'>): Route =>
    route({ ...shared, ...own })
