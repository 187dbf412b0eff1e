// Each part of a model's answer carries a stamp: the step that made it, and the hashes of the answer's parts and of
// the history before it. The step binds that list, so a part that was edited or added no longer matches.
import { asSchema, type ProviderMetadata, type ToolSet } from 'ai'
import { hashValue } from '../../client/hash.js'
import { isRecord } from '../shared/steps.js'

/** What a part has in common as a model returns it, as the application stores it, and as a model is sent it. */
export interface Part {
  type: string
  text?: string
  data?: unknown
  toolCallId?: string
  toolName?: string
  input?: unknown
  output?: { type: string; value?: unknown }
  providerOptions?: Record<string, unknown>
}

export interface Stamp {
  step: string
  parts: string[]
}

export const stamped = (metadata: ProviderMetadata | undefined, step: string, parts: Iterable<string>) => ({
  ...metadata,
  sourceRecheck: { step, parts: [...parts] },
})

export function stampOf({ providerOptions }: Part): Stamp | undefined {
  const stamp = providerOptions?.sourceRecheck
  if (!isRecord(stamp) || typeof stamp.step !== 'string' || !Array.isArray(stamp.parts)) return undefined
  return /^[0-9a-f]{32}$/.test(stamp.step) ? { step: stamp.step, parts: stamp.parts.map(String) } : undefined
}

export const outputOf = (parts: Iterable<string>): string[] => [...new Set(parts)].sort()

function base64Of(data: unknown): string {
  if (data instanceof Uint8Array) return btoa(Array.from(data, (byte) => String.fromCharCode(byte)).join(''))
  return String(data).replace(/^data:[^,]*;base64,/, '')
}

export function digestOf({ type, text, data, toolCallId, toolName, input }: Part): string {
  if (type === 'tool-call') return hashValue([type, toolCallId, toolName, input])
  // The SDK reshapes the result of a tool that the model's provider ran.
  if (type === 'tool-result') return hashValue([type, toolCallId])
  return hashValue([type, type === 'file' ? base64Of(data) : text])
}

/** Stands for any input of an invalid call, which the SDK replaces or has repaired. */
export const invalidCallDigest = ({ toolCallId }: Part): string => hashValue(['invalid-call', toolCallId])

/** The digest that a part will have in the history, where a call's input is what the tool's schema made of it. */
export async function answerDigest(part: Part, tools: ToolSet): Promise<string> {
  if (part.type !== 'tool-call') return digestOf(part)
  try {
    const input: unknown = JSON.parse(String(part.input).trim() || '{}')
    const tool = tools[String(part.toolName)]
    if (!tool) return invalidCallDigest(part)
    const parsed = (await asSchema(tool.inputSchema).validate?.(input)) ?? { success: true, value: input }
    return parsed.success ? digestOf({ ...part, input: parsed.value }) : invalidCallDigest(part)
  } catch {
    return invalidCallDigest(part)
  }
}
