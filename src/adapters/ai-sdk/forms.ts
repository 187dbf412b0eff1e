// The shapes that the SDK may give a part of a model's answer before it stands in a history.
import { asSchema, type ToolSet } from 'ai'
import type { Part } from './parts.js'

type Tool = ToolSet[string]

function parseJson(text: string): { value: unknown } | undefined {
  try {
    return { value: JSON.parse(text.trim() || '{}') }
  } catch {
    return undefined
  }
}

/** What the tool's schema makes of a call's input, or `undefined` if the call is invalid. */
export async function validInput(call: Part, tool: Tool | undefined): Promise<{ value: unknown } | undefined> {
  const json = parseJson(String(call.input))
  if (!json || !tool) return undefined
  try {
    const parsed = (await asSchema(tool.inputSchema).validate?.(json.value)) ?? { success: true, ...json }
    return parsed.success ? parsed : undefined
  } catch {
    return undefined
  }
}

/** A valid call can still be stored as an invalid one, if its tool was not active. */
async function inputsOf(call: Part, tool: Tool | undefined): Promise<unknown[]> {
  const text = String(call.input)
  const json = text.trim() === '' ? undefined : parseJson(text)
  const raw = json ? json.value : text
  const valid = await validInput(call, tool)
  return [raw, typeof raw === 'object' ? raw : {}, valid ? valid.value : raw]
}

/** For a tool that the vendor ran. `call` is missing if the result was deferred to a later answer. */
async function outputsOf({ toolCallId = '', result, isError }: Part, tool: Tool | undefined, call: Part | undefined) {
  if (isError) return [{ type: 'error-json' }]
  const input = call && (await validInput(call, tool))?.value
  const shown = await tool?.toModelOutput?.({ toolCallId, input: input as never, output: result as never })
  return [{ type: 'json', value: result }, ...(shown ? [shown] : [])]
}

export async function formsOf(part: Part, tools: ToolSet, call?: Part): Promise<Part[]> {
  const tool = tools[String(part.toolName)]
  if (part.type === 'tool-call') return (await inputsOf(part, tool)).map((input) => ({ ...part, input }))
  if (part.type === 'tool-result') return (await outputsOf(part, tool, call)).map((output) => ({ ...part, output }))
  return [part]
}
