// What the adapter can't follow, it refuses by name.
import type { ToolSet } from 'ai'
import { vendorStateIn } from '../shared/vendor-state.js'

/** The settings of generateText, streamText, generateObject, streamObject and agents, but for numbers and booleans. */
const KNOWN_SETTINGS = new Set(
  `id model tools toolChoice toolOrder toolApproval activeTools stopWhen prepareStep prepareCall repairToolCall repairText
  system instructions prompt messages options callOptionsSchema output schema schemaName schemaDescription enum
  reasoning stopSequences headers providerOptions abortSignal timeout runtimeContext toolsContext include telemetry
  _internal onStart onStepStart onLanguageModelCallStart onLanguageModelCallEnd onToolExecutionStart onToolExecutionEnd
  onChunk onError onAbort onWarning onStepEnd onStepError onStepFinish onEnd onFinish experimental_onStart
  experimental_onStepStart experimental_onLanguageModelCallStart experimental_onLanguageModelCallEnd
  experimental_onToolCallStart experimental_onToolCallFinish experimental_activeTools experimental_context
  experimental_download experimental_include experimental_output experimental_prepareStep experimental_refineToolInput
  experimental_repairText experimental_repairToolCall experimental_sandbox experimental_steering experimental_telemetry
  experimental_toolApprovalSecret experimental_transform`.split(/\s+/),
)
const KNOWN_TOOL_HOOKS = new Set(['onInputStart', 'onInputDelta', 'onInputAvailable'])
const TOOL_SEARCH = Symbol.for('vercel.ai.toolSearch')

function refuse(name: string, why: string, wayOut: string): never {
  throw new TypeError(`gated() can't gate \`${name}\`: ${why}. ${wayOut}.`)
}

const refuseUnknown = (name: string) => refuse(name, 'it does not know this setting', 'Leave it out')

function checkTool(toolName: string, tool: ToolSet[string]): void {
  if (TOOL_SEARCH in tool) {
    refuse(
      `tools.${toolName}`,
      'the SDK runs toolSearch() by itself',
      'Choose tools with `activeTools` in `prepareStep`',
    )
  }
  for (const [name, value] of Object.entries(tool)) {
    const isHook = typeof value === 'function' && /^(on[A-Z]|experimental_)/.test(name)
    if (isHook && !KNOWN_TOOL_HOOKS.has(name)) refuseUnknown(`tools.${toolName}.${name}`)
  }
}

/** A later release could run a model or a tool through a new setting. A number or a boolean can name neither. */
export function refuseUngatedSettings(settings: { tools?: ToolSet; experimental_toolCallers?: unknown }): void {
  if (settings.experimental_toolCallers) {
    refuse('experimental_toolCallers', 'one tool would call others unseen', 'Let the model call each tool directly')
  }
  for (const [name, value] of Object.entries(settings)) {
    const isInert = value === null || ['undefined', 'number', 'boolean'].includes(typeof value)
    if (!isInert && !KNOWN_SETTINGS.has(name)) refuseUnknown(name)
  }
  for (const [name, tool] of Object.entries(settings.tools ?? {})) checkTool(name, tool)
}

export function refuseAddedTools(offered: readonly { type: string; name: string }[], known: readonly string[]): void {
  const added = offered.find(({ type, name }) => type === 'function' && !known.includes(name))
  if (!added) return
  throw new TypeError(`The tool \`${added.name}\` was added after gated(), so it has no gate. Pass it to gated().`)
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
