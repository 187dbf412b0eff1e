import { setTimeout as sleep } from 'node:timers/promises'
import { DiagLogLevel, diag, trace } from '@opentelemetry/api'
import type { Logger } from 'pino'
import { ConfigError } from '../../protocol/errors.js'
import { hasSdk } from './spans.js'

const FLUSH_MS = 3000

const setting = (name: string): [name: string, value: string] | undefined =>
  [`OTEL_EXPORTER_OTLP_TRACES_${name}`, `OTEL_EXPORTER_OTLP_${name}`]
    .map((variable): [string, string] => [variable, process.env[variable]?.trim() ?? ''])
    .find(([, value]) => value)

function isWanted(): boolean {
  const [endpoint, protocol] = [setting('ENDPOINT'), setting('PROTOCOL')]
  const { OTEL_SDK_DISABLED, OTEL_TRACES_EXPORTER } = process.env
  if (!endpoint || OTEL_SDK_DISABLED?.toLowerCase() === 'true' || OTEL_TRACES_EXPORTER === 'none') return false
  if (!/^https?:\/\//i.test(endpoint[1]) || !URL.canParse(endpoint[1]))
    throw new ConfigError(`${endpoint[0]} must be a URL, like http://localhost:4318.`)
  if (protocol && protocol[1] !== 'http/protobuf')
    throw new ConfigError(
      `${protocol[0]} must be http/protobuf. For another protocol, load an SDK of your own with "node --import".`,
    )
  return true
}

async function registerSdk(log: Logger): Promise<void> {
  const [{ BatchSpanProcessor, NodeTracerProvider }, { OTLPTraceExporter }, resources] = await Promise.all([
    import('@opentelemetry/sdk-trace-node'),
    import('@opentelemetry/exporter-trace-otlp-proto'),
    import('@opentelemetry/resources'),
  ])
  const warn = (cause: string) => log.warn({ cause }, 'tracing failed')
  const ignore = () => {}
  diag.setLogger({ error: warn, warn, info: ignore, debug: ignore, verbose: ignore }, DiagLogLevel.WARN)
  const resource = resources
    .defaultResource()
    .merge(resources.resourceFromAttributes({ 'service.name': 'source-recheck' }))
    .merge(resources.detectResources({ detectors: [resources.envDetector] }))
  new NodeTracerProvider({ resource, spanProcessors: [new BatchSpanProcessor(new OTLPTraceExporter())] }).register()
}

/** Sends the spans that still wait, of this SDK or the operator's own. A collector that is down delays no exit for long. */
async function flush(log: Logger): Promise<void> {
  const proxy: object & { getDelegate?(): object } = trace.getTracerProvider()
  const sdk: object & { forceFlush?(): Promise<void> } = proxy.getDelegate?.() ?? proxy
  const flushed = sdk.forceFlush?.().catch(() => log.warn('the last spans could not be sent'))
  await Promise.race([flushed, sleep(FLUSH_MS, undefined, { ref: false })])
}

/** Exports spans over OTLP if the standard variables ask for it. Returns what to call before the process exits. */
export async function startTracing(log: Logger): Promise<() => Promise<void>> {
  if (!hasSdk() && isWanted()) await registerSdk(log)
  return () => flush(log)
}
