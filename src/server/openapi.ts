import { OpenAPIHono, type RouteConfig } from '@hono/zod-openapi'
import { z } from 'zod'
import { replies } from '../protocol/replies.js'
import { idSchema } from '../protocol/values.js'
import type { Route } from './route.js'
import { routes } from './routes/index.js'

const json = (schema: z.ZodType) => ({ content: { 'application/json': { schema } } })

const problem = {
  description: 'A denial or a refusal.',
  content: { 'application/problem+json': { schema: replies.problem } },
}

function successOf({ output, status }: Route): RouteConfig['responses'] {
  if (!output) return { 204: { description: 'Done.' } }
  const content = output instanceof z.ZodString ? { content: { 'text/plain': { schema: output } } } : json(output)
  return { [status ?? 200]: { description: 'Done.', ...content } }
}

function operationOf(route: Route): RouteConfig {
  const { operationId, method, path, summary, role, input } = route
  const names = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => name)
  const params = z.object(Object.fromEntries(names.map((name) => [name, idSchema])))
  // No body stands for `{}`.
  const required = !input?.safeParse({}).success
  const given = input && (method === 'get' ? { query: input as z.ZodObject } : { body: { required, ...json(input) } })
  return {
    operationId,
    method,
    path,
    summary,
    description: `Needs the role ${role}.`,
    security: [{ key: [] }],
    request: { params, ...given },
    responses: { ...successOf(route), default: problem },
  }
}

const KEYLESS = [
  ['getHealth', '/healthz', 'The process is up'],
  ['getReadiness', '/readyz', 'The store answers and takes writes, and the gateway is not shutting down'],
  ['getOpenApi', '/openapi.json', 'This document'],
] as const

export function openApiDocument(): object {
  const app = new OpenAPIHono()
  app.openAPIRegistry.registerComponent('securitySchemes', 'key', { type: 'http', scheme: 'bearer' })
  for (const route of routes) app.openAPIRegistry.registerPath(operationOf(route))
  for (const [operationId, path, summary] of KEYLESS) {
    const responses = { 200: { description: 'Yes.', ...json(z.looseObject({})) }, default: problem }
    app.openAPIRegistry.registerPath({ operationId, method: 'get', path, summary, security: [], responses })
  }
  const info = { title: 'source-recheck', version: '1', license: { name: 'MIT', identifier: 'MIT' } }
  return app.getOpenAPI31Document({ openapi: '3.1.0', info })
}
