// What the adapter can't follow, it refuses by name.
import type { ToolSet } from 'ai'
import { isRecord } from '../shared/steps.js'

/** The settings of generateText, streamText, generateObject, streamObject and agents that take an object or function. */
const KNOWN_SETTINGS = new Set(
  `model tools toolChoice activeTools stopWhen prepareStep prepareCall system instructions prompt messages options
  callOptionsSchema output schema enum stopSequences headers providerOptions abortSignal timeout _internal
  onChunk onError onAbort onStepFinish onFinish experimental_onStart experimental_onStepStart
  experimental_onToolCallStart experimental_onToolCallFinish experimental_activeTools experimental_context
  experimental_download experimental_include experimental_output experimental_prepareStep experimental_repairText
  experimental_repairToolCall experimental_telemetry experimental_toolApprovalSecret experimental_transform`.split(
    /\s+/,
  ),
)
const KNOWN_TOOL_HOOKS = new Set(['onInputStart', 'onInputDelta', 'onInputAvailable'])

/** A later version of the SDK could run a model or a tool through such a setting. A plain value can run nothing. */
export function refuseUnknownSettings(settings: { tools?: ToolSet }): void {
  const unknown = Object.entries(settings)
    .filter(([name, value]) => value instanceof Object && !KNOWN_SETTINGS.has(name))
    .map(([name]) => name)
  for (const [toolName, tool] of Object.entries(settings.tools ?? {})) {
    for (const [name, value] of Object.entries(tool)) {
      const isHook = typeof value === 'function' && /^(on[A-Z]|experimental_)/.test(name)
      if (isHook && !KNOWN_TOOL_HOOKS.has(name)) unknown.push(`tools.${toolName}.${name}`)
    }
  }
  if (unknown.length === 0) return
  throw new TypeError(`gated() does not know the setting \`${unknown[0]}\`, so it can't gate it. Leave it out.`)
}

export function refuseAddedTools(offered: readonly { type: string; name: string }[], known: readonly string[]): void {
  const added = offered.find(({ type, name }) => type === 'function' && !known.includes(name))
  if (!added) return
  throw new TypeError(`The tool \`${added.name}\` was added after gated(), so it has no gate. Pass it to gated().`)
}

/** OpenAI, xAI, Google and Anthropic use the first four. Agent services use the others. */
const VENDOR_STATE = /^(previous\w*id|conversation(id)?|cachedcontent|container(id)?|threadid|sessionid|resume)$/
/** The keys under which options are nested. Messages and schemas, which may hold any key, are not searched. */
const NESTED = /^(tools|args|environment|extrabody)$/

function vendorStateIn(options: unknown): string[] {
  if (Array.isArray(options)) return options.flatMap(vendorStateIn)
  if (!isRecord(options)) return []
  return Object.entries(options).flatMap(([name, value]) => {
    const key = name.toLowerCase().replaceAll('_', '')
    if (key === 'provideroptions') return vendorStateIn(Object.values(value ?? {}))
    if (NESTED.test(key)) return vendorStateIn(value)
    // A container with no id is a new one.
    return VENDOR_STATE.test(key) && (isRecord(value) ? value.id : value) ? [name] : []
  })
}

function parsed(body: unknown): unknown {
  try {
    return typeof body === 'string' ? JSON.parse(body) : body
  } catch {
    return undefined
  }
}

/** `request` is a call's options, or the body that was sent, which also shows what a middleware added. */
export function refuseVendorHistory(request: unknown): void {
  const [name] = vendorStateIn(parsed(request))
  if (name === undefined) return
  throw new TypeError(
    `\`${name}\` makes the model read history that its vendor holds, which can't be traced. Send the history as ` +
      '`messages`, or pass `vendorHistory: true` to gated() if all of it came from this run.',
  )
}
