import type { Context } from 'hono'
import type { Child } from 'hono/jsx'
import { z } from 'zod'
import type { Project } from '../protocol/types.js'
import type { Principal } from '../runmgr/admin/keys.js'
import type { RequestContext } from '../runmgr/request/context.js'
import { validate } from '../server/input.js'
import type { Services } from '../server/services.js'
import type { ProviderHealth } from '../server/telemetry/provider-health.js'
import type { Links } from './links.js'

/** One request for a page of a project that the key may see. */
export interface PageRequest {
  http: Context
  context: RequestContext
  principal: Principal
  project: Project
  /** The path's parameter after the project, if it has one. */
  id: string
  links: Links
  services: Services
  health: ProviderHealth
}

export type Section = 'overview' | 'incidents' | 'decisions' | 'runs' | 'sources' | 'revocations'

export interface View {
  title: string
  section?: Section
  body: Child
}

export type PageHandler = (request: PageRequest) => Promise<View | Response>

export const PAGE_SIZE = 50

export const positionSchema = z
  .string()
  .regex(/^\d{1,15}$/, 'must be a whole number')
  .transform(Number)
  .optional()

export const queryOf = <Shape extends z.ZodRawShape>(http: Context, shape: Shape) =>
  validate(z.object(shape), http.req.query())

/** Forms act with a key's whole power, so the log says which key sent each. */
export const logAction = ({ services, principal, context }: PageRequest, action: string, id?: string): void =>
  services.log.info({ key: principal.id, project: context.project, id }, `${action} in the console`)
