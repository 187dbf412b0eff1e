// One span for each request, in the caller's trace. It names no actor and no source, and so holds no URL.
import { context, propagation, SpanKind, SpanStatusCode, type Tracer, trace } from '@opentelemetry/api'
import type { Context } from 'hono'
import type { DecisionEvent } from '../../runmgr/request/runtime.js'
import type { Route } from '../route.js'
import type { GatewayEvents } from '../services.js'

type Handler = (context: Context) => Promise<Response>

const SCOPE = 'source-recheck'

/** Without an SDK the API hands out a proxy that has nothing behind it. */
export function hasSdk(): boolean {
  const provider: object & { getDelegateTracer?(name: string): Tracer | undefined } = trace.getTracerProvider()
  return !provider.getDelegateTracer || provider.getDelegateTracer(SCOPE) !== undefined
}

function noteDecision({ project, decision }: DecisionEvent): void {
  trace.getActiveSpan()?.setAttributes({
    'source_recheck.project': decision.id === null ? undefined : project,
    'source_recheck.decision': decision.id ?? undefined,
    'source_recheck.verdict': decision.verdict,
    'source_recheck.consumer': decision.consumer,
    'source_recheck.sources': decision.checkedSources,
    'source_recheck.reasons': [...new Set(decision.reasons.map(({ code }) => code))],
  })
}

function inSpan({ method, path }: Route, handler: Handler): Handler {
  const tracer = trace.getTracer(SCOPE)
  const attributes = { 'http.request.method': method.toUpperCase(), 'http.route': path }
  const name = `${method.toUpperCase()} ${path}`
  return (request) => {
    const caller = propagation.extract(context.active(), request.req.header())
    return tracer.startActiveSpan(name, { kind: SpanKind.SERVER, attributes }, caller, async (span) => {
      try {
        const response = await handler(request)
        span.setAttribute('http.response.status_code', response.status)
        if (response.status >= 500) span.setStatus({ code: SpanStatusCode.ERROR })
        return response
      } finally {
        span.end()
      }
    })
  }
}

/** Wraps a route's handler if an OpenTelemetry SDK is registered by now, and else leaves it as it is. */
export function tracingFor(events: GatewayEvents): (route: Route, handler: Handler) => Handler {
  if (!hasSdk()) return (_, handler) => handler
  events.on('decision', noteDecision)
  return inSpan
}
