import { isRecord } from '../shared/values.js'

/** What a part has in common as a model returns it, as the application stores it, and as a model is sent it. */
export interface Part {
  type: string
  text?: string
  data?: unknown
  /** Of a `custom` part, whose content is in its metadata. */
  kind?: string
  toolCallId?: string
  toolName?: string
  input?: unknown
  providerExecuted?: boolean
  result?: unknown
  isError?: boolean
  output?: { type: string; value?: unknown }
  providerOptions?: Record<string, unknown>
}

export interface Message {
  role: string
  content: string | readonly Part[]
  summary?: boolean
}

export const partsOf = ({ content }: Message): readonly Part[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content

export const isError = (output: Part['output']): boolean => /^(error-|execution-denied)/.test(String(output?.type))

/** What a step binds for any error, since an error's text may be masked on its way to a browser. */
export const ERROR_RESULT = ['error']

/** What is bound of a tool's result. Media is left out, since the SDK may replace a URL by its content. */
export function resultOf(output: Part['output']): unknown[] {
  if (isError(output)) return ERROR_RESULT
  if (output?.type !== 'content' || !Array.isArray(output.value)) return ['result', output?.value]
  return ['content', output.value.map((item) => (isRecord(item) && item.type === 'text' ? item.text : null))]
}

export const isFile = ({ type }: Part): boolean => type === 'file' || type === 'reasoning-file'

export function base64Of(data: unknown): string {
  // AI SDK 7 tags a file's data with its form.
  if (isRecord(data) && 'type' in data) return base64Of(data.data ?? data.url)
  if (data instanceof Uint8Array) return btoa(Array.from(data, (byte) => String.fromCharCode(byte)).join(''))
  return String(data).replace(/^data:[^,]*;base64,/, '')
}
