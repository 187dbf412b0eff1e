import { randomUUID } from 'node:crypto'
import type { Context } from 'hono'
import { Problem } from '../protocol/errors.js'
import { limits } from '../protocol/limits.js'
import { idSchema } from '../protocol/values.js'
import { type RequestContext, withContext } from '../runmgr/request/context.js'
import { authorise } from './access.js'
import type { Admission } from './admission.js'
import { callerOf, connectionOf } from './caller.js'
import { readJson, validate } from './input.js'
import { largeContentLength, streamJson } from './large-reply.js'
import { describeError, problemResponse } from './problem.js'
import type { Route } from './route.js'
import type { Services } from './services.js'

export function requestIdOf(http: Context): string {
  const given = http.req.header('x-request-id')
  return given && /^[\w.-]{1,64}$/.test(given) ? given : randomUUID()
}

function checkPath(route: Route, parameters: Record<string, string>): void {
  for (const [name, value] of Object.entries(parameters)) {
    const { error } = idSchema.safeParse(value)
    if (error)
      throw new Problem(
        route.method === 'put' ? 'invalid_request' : 'not_found',
        `${name} in the path ${error.issues[0]?.message}.`,
      )
  }
}

function encode(result: unknown, hold: (bytes: number) => () => void): string | ReadableStream {
  if (typeof result === 'string') return result
  const length = largeContentLength(result)
  return length ? streamJson(result, hold(length)) : JSON.stringify(result)
}

/** Serves one route: authenticate, authorise, admit, validate, handle, log. The deadline covers all of it. */
export function handlerFor(
  route: Route,
  services: Services,
  admission: Admission,
): (http: Context) => Promise<Response> {
  const isUrgent = route.role === 'admin' || route.work === 'closing'
  const authenticate = route.work ? 'authenticateAhead' : 'authenticate'
  const timeoutMs = route.timeoutMs ?? (route.work === 'check' ? services.runtime.deadlineMs : limits.maxDeadlineMs)

  return async (http) => {
    const { req } = http
    const parameters: Record<string, string> = req.param()
    const { project, ...others } = parameters
    const startedAtMs = performance.now()
    const requestId = requestIdOf(http)
    const logged: Record<string, unknown> = { requestId, operation: route.operationId }
    let signal: AbortSignal | undefined

    async function serve(context: RequestContext): Promise<Response> {
      signal = context.deadline.signal
      const principal = await admission[authenticate](context, connectionOf(http), req.header('authorization'))
      authorise(principal, route.role, project)
      checkPath(route, parameters)
      const id = Object.values(others)[0] ?? ''
      // A caller may put a key where the key's id belongs, and that must not be logged.
      const isSecret = project === undefined && !id.startsWith('key_')
      Object.assign(logged, { key: principal.id, project, id: (!isSecret && id) || undefined })
      await admission.enter(context, isUrgent)
      const raw =
        route.input &&
        (route.method === 'get' ? req.query() : await readJson(req.raw, context, admission.meter(context)))
      const result = await route.handle({ context, id, input: route.input && validate(route.input, raw), services })
      const headers: Record<string, string> = { 'x-request-id': requestId, 'cache-control': 'no-store' }
      if (!route.output) return new Response(null, { status: 204, headers })
      headers['content-type'] = typeof result === 'string' ? 'text/plain; charset=utf-8' : 'application/json'
      const body = encode(result, (bytes) => admission.holdReply(context, bytes))
      return new Response(body, { status: route.status ?? 200, headers })
    }

    const options = { project: project ?? '', signal: callerOf(http), timeoutMs }
    const response = await withContext(services.runtime, options, (context) =>
      serve(context).finally(() => context.keyCheck),
    ).catch((error: unknown) => {
      const problem = describeError(error)
      const reasons = problem.decision && [...new Set(problem.decision.reasons.map(({ code }) => code))]
      Object.assign(logged, { code: problem.code, decision: problem.decision?.id, reasons })
      if (problem.status === 500) logged.stack = error instanceof Error ? error.stack : undefined
      return problemResponse(problem, requestId, signal && services.runtime.reader.retryAfterMs(signal))
    })
    Object.assign(logged, { status: response.status, durationMs: Math.round(performance.now() - startedAtMs) })
    services.log[response.status === 500 ? 'error' : 'info'](logged, 'request')
    return response
  }
}
