import { Hono } from 'hono'
import { Problem } from '../protocol/errors.js'
import { limits } from '../protocol/limits.js'
import { getProject } from '../runmgr/admin/projects.js'
import { unrecordedDenial, withContext } from '../runmgr/request/context.js'
import { Admission } from './admission.js'
import { connectionOf } from './caller.js'
import { handlerFor, requestIdOf } from './handler.js'
import { describeError, problemResponse } from './problem.js'
import { routes } from './routes/index.js'
import type { Services } from './services.js'
import { tracingFor } from './telemetry/spans.js'

const METHODS = ['GET', 'POST', 'PUT', 'DELETE']

/** The HTTP API. */
export function createApp(services: Services): Hono {
  const app = new Hono()
  const admission = new Admission(services)
  // A probe that fails is not a decision.
  const quiet = { ...services.runtime, onDecision: undefined, deadlineMs: limits.maxDeadlineMs }
  let document: Promise<object> | undefined

  const traced = tracingFor(services.events)
  for (const route of routes)
    app.on(route.method, route.path.replace(/\{(\w+)\}/g, ':$1'), traced(route, handlerFor(route, services, admission)))

  app.get('/healthz', (http) => http.json({ status: 'ok' }))
  app.get('/readyz', async (http) => {
    await withContext(quiet, { project: 'default', signal: http.req.raw.signal }, async (context) => {
      if (services.isStopping)
        throw unrecordedDenial(context, { code: 'overloaded', detail: 'The gateway is shutting down.' })
      await getProject(context)
      await services.checkWritable()
    })
    return http.json({ status: 'ready' })
  })
  app.get('/openapi.json', async (http) => {
    document ??= import('./openapi.js').then(({ openApiDocument }) => openApiDocument())
    return http.json(await document)
  })

  app.notFound(async (http) => {
    const { req } = http
    if (/^\/v1(\/|$)/.test(req.path)) {
      await withContext(quiet, { project: '', signal: req.raw.signal }, (context) =>
        admission.authenticate(context, connectionOf(http), req.header('authorization')),
      )
    }
    const allow = METHODS.filter((method) =>
      app.router.match(method, req.path)[0].some(([[, route]]) => route.method === method),
    )
    if (allow.length > 0) {
      const problem = new Problem('method_not_allowed', `This path takes ${allow.join(', ')}.`)
      const response = problemResponse(describeError(problem), requestIdOf(http))
      response.headers.set('allow', allow.join(', '))
      return response
    }
    throw new Problem('not_found', 'No route has this method and path. /openapi.json lists them.')
  })
  app.onError((error, http) => {
    const [problem, requestId] = [describeError(error), requestIdOf(http)]
    if (problem.status === 500) services.log.error({ requestId, stack: error.stack }, 'request')
    return problemResponse(problem, requestId)
  })
  return app
}
