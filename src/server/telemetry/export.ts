import { setTimeout as sleep } from 'node:timers/promises'
import { DiagLogLevel, diag, trace } from '@opentelemetry/api'
import type { Logger } from 'pino'
import { readTracingSettings } from './environment.js'
import { hasSdk } from './spans.js'

const FLUSH_MS = 3000

async function startSdk(log: Logger): Promise<void> {
  const settings = readTracingSettings((message) => log.warn(message))
  if (!settings) return
  const warn = (cause: string) => log.warn({ cause }, 'tracing failed')
  const ignore = () => {}
  diag.setLogger({ error: warn, warn, info: ignore, debug: ignore, verbose: ignore }, DiagLogLevel.WARN)
  await (await import('./sdk.js')).registerSdk(settings).catch(({ message }: Error) => warn(message))
}

/** Sends the spans that still wait, of this SDK or the operator's own. A collector that is down delays no exit for long. */
async function flush(log: Logger): Promise<void> {
  const proxy: object & { getDelegate?(): object } = trace.getTracerProvider()
  const sdk: object & { forceFlush?(): Promise<void> } = proxy.getDelegate?.() ?? proxy
  const flushed = sdk.forceFlush?.().catch(() => log.warn('the last spans could not be sent'))
  await Promise.race([flushed, sleep(FLUSH_MS, undefined, { ref: false })])
}

/** Exports spans if the standard variables ask for it. Returns what to call before the process exits. */
export async function startTracing(log: Logger): Promise<() => Promise<void>> {
  if (!hasSdk()) await startSdk(log)
  return () => flush(log)
}
