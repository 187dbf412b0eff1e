import { convertToModelMessages, generateText, readUIMessageStream, streamText } from 'ai'
import manifest from 'ai/package.json' with { type: 'json' }

/** These tests run once on each supported version of the SDK. */
export const isSdk7 = manifest.version.startsWith('7.')

export const text = (text: string) => ({ type: 'text', text })
/** Every call has the same id, as with some providers. */
export const call = (toolName: string, input: object, toolCallId = 'call_0') => ({
  type: 'tool-call',
  toolCallId,
  toolName,
  input: JSON.stringify(input),
})
export const file = (data: unknown) => ({
  type: 'file',
  mediaType: 'image/png',
  data: isSdk7 ? { type: 'data', data } : data,
})
export const readCall = (id = 'refunds.md', callId?: string) => call('read', { id }, callId)
export const user = (content = 'Go on.') => ({ role: 'user' as const, content })
const usage = { inputTokens: {}, outputTokens: {} }

export function chunksOf(part: any) {
  if (!('text' in part)) return [part]
  const deltas = [...part.text].map((delta) => ({ type: `${part.type}-delta`, id: '0', delta }))
  const { providerMetadata } = part
  return [{ type: `${part.type}-start`, id: '0', providerMetadata }, ...deltas, { type: `${part.type}-end`, id: '0' }]
}

/** Gives `answers` in turn, then "Done." An answer may be a function of the prompt. */
export function scripted(...answers: any[]): any {
  const prompts: any[] = []
  function next(options) {
    const { prompt } = options
    prompts.push(prompt)
    const answer = answers.shift() ?? [text('Done.')]
    const content = typeof answer === 'function' ? answer(prompt, options) : answer
    const finishReason = { unified: content.some(({ type }) => type === 'tool-call') ? 'tool-calls' : 'stop' }
    return { content, finishReason, usage, warnings: [] }
  }
  async function doStream(options) {
    const { content, finishReason } = next(options)
    const chunks = [...content.flatMap(chunksOf), { type: 'finish', finishReason, usage }]
    return { stream: (ReadableStream as any).from(chunks) }
  }
  const doGenerate = async (options) => next(options)
  return {
    specificationVersion: isSdk7 ? 'v4' : 'v3',
    provider: 'test',
    modelId: 'scripted',
    supportedUrls: {},
    prompts,
    doGenerate,
    doStream,
  }
}

/** The same model in specification v2, which reports finish reasons and usage in another form. */
export function asV2(model): any {
  const usage = { inputTokens: 3, outputTokens: 4, totalTokens: 7 }
  const convert = (part) => (part.finishReason ? { ...part, finishReason: part.finishReason.unified, usage } : part)
  return {
    ...model,
    specificationVersion: 'v2',
    doGenerate: async (options) => convert(await model.doGenerate(options)),
    async doStream(options) {
      const converting = new TransformStream({ transform: (chunk, out) => out.enqueue(convert(chunk)) })
      return { stream: (await model.doStream(options)).stream.pipeThrough(converting) }
    },
  }
}

/** The messages that a call adds to the history. */
export const addedBy = async (result): Promise<any[]> =>
  (await result.responseMessages) ?? (await result.response).messages

export const engines = {
  generate: async (settings) => addedBy(await generateText(settings)),
  async stream(settings) {
    const result = streamText({ ...settings, onError() {} })
    for await (const part of result.fullStream) if (part.type === 'error') throw part.error
    return addedBy(result)
  },
}

/** The messages of a streamed result, as a browser sends them back. */
export async function throughUi(result, tools, options = {}): Promise<any[]> {
  let message
  for await (message of readUIMessageStream({ stream: result.toUIMessageStream(options) }));
  return convertToModelMessages(JSON.parse(JSON.stringify([message])), { tools })
}
