import { Hono } from 'hono'
import { Problem } from '../protocol/errors.js'
import { limits } from '../protocol/limits.js'
import { unrecordedDenial, withCall } from '../runmgr/call.js'
import { getProject } from '../runmgr/projects.js'
import { authenticate } from './access.js'
import { Admission } from './admission.js'
import { handlerFor, requestIdOf } from './handler.js'
import { describeError, problemResponse } from './problem.js'
import { routes } from './routes/index.js'
import type { Services } from './services.js'
import { tracingFor } from './telemetry/spans.js'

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

  app.get('/healthz', (context) => context.json({ status: 'ok' }))
  app.get('/readyz', async (context) => {
    await withCall(quiet, { project: 'default', signal: context.req.raw.signal }, async (call) => {
      if (services.isStopping)
        throw unrecordedDenial(call, { code: 'overloaded', detail: 'The gateway is shutting down.' })
      await getProject(call)
    })
    return context.json({ status: 'ready' })
  })
  app.get('/openapi.json', async (context) => {
    document ??= import('./openapi.js').then(({ openApiDocument }) => openApiDocument())
    return context.json(await document)
  })

  app.notFound(async ({ req }) => {
    if (/^\/v1(\/|$)/.test(req.path)) {
      await withCall(quiet, { project: '', signal: req.raw.signal }, () =>
        authenticate(services, req.header('authorization')),
      )
    }
    throw new Problem('not_found', 'No route has this method and path. /openapi.json lists them.')
  })
  app.onError((error, context) => {
    const [problem, requestId] = [describeError(error), requestIdOf(context)]
    if (problem.status === 500) services.log.error({ requestId, stack: error.stack }, 'request')
    return problemResponse(problem, requestId)
  })
  return app
}
