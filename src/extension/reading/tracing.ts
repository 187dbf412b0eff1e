import { context, propagation, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api'
import type { ReasonCode } from '../../protocol/reasons.js'

const tracer = trace.getTracer('source-recheck')

export type Operation = 'recheck' | 'resolve'

/** The span of one request to a provider. It names no actor and no source. */
export function startSpan(operation: Operation, provider: string, sources: number) {
  const attributes = { 'source_recheck.provider': provider, 'source_recheck.sources': sources }
  const span = tracer.startSpan(`provider ${operation}`, { kind: SpanKind.CLIENT, attributes })
  return {
    run: <Result>(task: () => Result): Result =>
      span.isRecording() ? context.with(trace.setSpan(context.active(), span), task) : task(),
    end(failure: ReasonCode | undefined): void {
      if (failure) span.setAttribute('error.type', failure).setStatus({ code: SpanStatusCode.ERROR })
      span.end()
    },
  }
}

/** `traceparent` and its like. Baggage stays behind: a caller could put a goal or a hash in it. */
export function traceHeaders(): Record<string, string> {
  const headers: Record<string, string> = {}
  propagation.inject(propagation.deleteBaggage(context.active()), headers)
  return headers
}
