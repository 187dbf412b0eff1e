// The shapes that the SDK may give a part of a model's answer before it stands in a history.
import * as ai from 'ai'
import { isRecord } from '../shared/values.js'
import { isFile, type Part } from './parts.js'
import type { Session } from './session.js'
import { withAnyContent } from './stamp.js'

type Toolbox = Pick<Session, 'tools' | 'refinements'>

function parseJson(text: string): { value: unknown } | undefined {
  try {
    return { value: JSON.parse(text.trim() || '{}') }
  } catch {
    return undefined
  }
}

const own = <Value>(record: Record<string, Value>, name = '') =>
  Object.hasOwn(record, name) ? record[name] : undefined

/** What the tool's schema and refinement make of a call's input, or `undefined` if the call is invalid. */
export async function validInput(call: Part, { tools, refinements }: Toolbox): Promise<{ value: unknown } | undefined> {
  const tool = own(tools, call.toolName)
  const refine = own(refinements, call.toolName)
  const json = parseJson(String(call.input))
  if (!json || !(tool || call.providerExecuted)) return undefined
  try {
    const parsed = (await ai.asSchema(tool?.inputSchema).validate?.(json.value)) ?? { success: true, ...json }
    if (!parsed.success) return undefined
    return refine ? { value: await refine(parsed.value) } : parsed
  } catch {
    return undefined
  }
}

/** A valid call can still be stored as an invalid one, if its tool was not active. */
async function inputsOf(call: Part, toolbox: Toolbox): Promise<unknown[]> {
  const text = String(call.input)
  const json = text.trim() === '' ? undefined : parseJson(text)
  const raw = json ? json.value : text
  const valid = await validInput(call, toolbox)
  return [raw, typeof raw === 'object' ? raw : {}, valid ? valid.value : raw]
}

/** For a tool that the vendor ran. `call` is missing if the result was deferred to a later answer. */
async function outputsOf(
  { toolCallId = '', toolName, result, isError }: Part,
  toolbox: Toolbox,
  call: Part | undefined,
) {
  if (isError) return [{ type: 'error-json' }]
  const input = call && (await validInput(call, toolbox))?.value
  const tool = own(toolbox.tools, toolName)
  const shown = await tool?.toModelOutput?.({ toolCallId, input: input as never, output: result as never })
  return [{ type: 'json', value: result }, ...(shown ? [shown] : [])]
}

export async function formsOf(part: Part, toolbox: Toolbox, call?: Part): Promise<Part[]> {
  if (part.type === 'tool-call') return (await inputsOf(part, toolbox)).map((input) => ({ ...part, input }))
  if (part.type === 'tool-result') return (await outputsOf(part, toolbox, call)).map((output) => ({ ...part, output }))
  return [isFile(part) && isRecord(part.data) && part.data.type === 'url' ? withAnyContent(part) : part]
}
