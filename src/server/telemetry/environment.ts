// OpenTelemetry's standard variables. As its specification asks, a value that can't be obeyed is only a warning.
const EXPORTERS = ['otlp', 'console', 'none'] as const
const PROPAGATORS = ['tracecontext', 'baggage', 'b3', 'b3multi', 'none'] as const
const DEFAULT_ENDPOINT = 'http://localhost:4318'

export type Warn = (message: string) => void

export type Propagator = Exclude<(typeof PROPAGATORS)[number], 'none'>

export interface Otlp {
  /** Without the path that the exporter may add. */
  endpoint: URL
  isJson: boolean
}

export interface TracingSettings {
  otlp: Otlp | undefined
  toConsole: boolean
  propagators: Propagator[]
}

const textOf = (name: string): string => process.env[name]?.trim() ?? ''

/** The variable for traces comes before the one for all signals. */
export const otlpSetting = (suffix: string): { name: string; value: string } | undefined =>
  [`OTEL_EXPORTER_OTLP_TRACES_${suffix}`, `OTEL_EXPORTER_OTLP_${suffix}`]
    .map((name) => ({ name, value: textOf(name) }))
    .find(({ value }) => value)

/** Undefined if the variable names nothing that is known. */
function listOf<Name extends string>(variable: string, known: readonly Name[], warn: Warn): Name[] | undefined {
  const given = new Set(
    textOf(variable)
      .toLowerCase()
      .match(/[^\s,]+/g),
  )
  const names = known.filter((name) => given.delete(name))
  for (const name of given) warn(`${variable}: "${name}" is ignored, since it is none of ${known.join(', ')}.`)
  return names.length > 0 ? names : undefined
}

function otlpOf(warn: Warn): Otlp | undefined {
  const [endpoint, protocol] = [otlpSetting('ENDPOINT'), otlpSetting('PROTOCOL')]
  const encoding = protocol?.value.toLowerCase() ?? 'http/protobuf'
  if (encoding === 'grpc') {
    warn(`${protocol?.name} is grpc, so no spans go to the collector. Use http/protobuf and its HTTP port, 4318.`)
    return undefined
  }
  if (encoding !== 'http/protobuf' && encoding !== 'http/json')
    warn(`${protocol?.name} is ignored, since it is neither http/protobuf nor http/json.`)
  const url = endpoint?.value ?? DEFAULT_ENDPOINT
  if (/^https?:\/\//i.test(url) && URL.canParse(url))
    return { endpoint: new URL(url), isJson: encoding === 'http/json' }
  warn(`${endpoint?.name} must be a URL, like ${DEFAULT_ENDPOINT}. No spans go to the collector.`)
  return undefined
}

/** Undefined if no span would go anywhere. */
export function readTracingSettings(warn: Warn): TracingSettings | undefined {
  const disabled = textOf('OTEL_SDK_DISABLED').toLowerCase()
  if (disabled === 'true') return undefined
  if (disabled && disabled !== 'false') warn('OTEL_SDK_DISABLED is ignored, since it is neither true nor false.')
  if (textOf('OTEL_CONFIG_FILE')) warn('OTEL_CONFIG_FILE is ignored. For that, load an SDK of your own.')
  const exporters = listOf('OTEL_TRACES_EXPORTER', EXPORTERS, warn) ?? (otlpSetting('ENDPOINT') ? ['otlp'] : [])
  if (exporters.includes('none')) return undefined
  const [otlp, toConsole] = [exporters.includes('otlp') ? otlpOf(warn) : undefined, exporters.includes('console')]
  if (!otlp && !toConsole) return undefined
  const named = listOf('OTEL_PROPAGATORS', PROPAGATORS, warn) ?? ['tracecontext', 'baggage']
  return { otlp, toConsole, propagators: named.filter((name) => name !== 'none') }
}
