// Loaded only when spans are to go somewhere.
import { readFileSync } from 'node:fs'
import type { TextMapPropagator } from '@opentelemetry/api'
import { CompositePropagator, W3CBaggagePropagator, W3CTraceContextPropagator } from '@opentelemetry/core'
import { B3InjectEncoding, B3Propagator } from '@opentelemetry/propagator-b3'
import { defaultResource, detectResources, envDetector, resourceFromAttributes } from '@opentelemetry/resources'
import {
  BatchSpanProcessor,
  ConsoleSpanExporter,
  NodeTracerProvider,
  type SpanExporter,
} from '@opentelemetry/sdk-trace-node'
import { agentThrough } from '../../network/proxy/agent.js'
import { proxyFor } from '../../network/proxy/settings.js'
import { type Otlp, otlpSetting, type Propagator, type TracingSettings } from './environment.js'

const PROPAGATORS: Record<Propagator, () => TextMapPropagator> = {
  tracecontext: () => new W3CTraceContextPropagator(),
  baggage: () => new W3CBaggagePropagator(),
  b3: () => new B3Propagator(),
  b3multi: () => new B3Propagator({ injectEncoding: B3InjectEncoding.MULTI_HEADER }),
}

/** The exporter reads these files only for an agent of its own. */
function certificates() {
  const [ca, cert, key] = ['CERTIFICATE', 'CLIENT_CERTIFICATE', 'CLIENT_KEY'].map((suffix) => {
    const path = otlpSetting(suffix)?.value
    return path && readFileSync(path)
  })
  return { ca, cert, key }
}

async function otlpExporter({ endpoint, isJson }: Otlp): Promise<SpanExporter> {
  const { OTLPTraceExporter } = isJson
    ? await import('@opentelemetry/exporter-trace-otlp-http')
    : await import('@opentelemetry/exporter-trace-otlp-proto')
  const proxy = proxyFor(endpoint)
  const agent = proxy && agentThrough(proxy, endpoint, certificates())
  return new OTLPTraceExporter(agent && { httpAgentOptions: () => agent })
}

export async function registerSdk({ otlp, toConsole, propagators }: TracingSettings): Promise<void> {
  const exporters = [...(otlp ? [await otlpExporter(otlp)] : []), ...(toConsole ? [new ConsoleSpanExporter()] : [])]
  const resource = defaultResource()
    .merge(resourceFromAttributes({ 'service.name': 'source-recheck' }))
    .merge(detectResources({ detectors: [envDetector] }))
  const spanProcessors = exporters.map((exporter) => new BatchSpanProcessor(exporter))
  const propagator = new CompositePropagator({ propagators: propagators.map((name) => PROPAGATORS[name]()) })
  new NodeTracerProvider({ resource, spanProcessors }).register({ propagator })
}
