import { runCommand } from './child.js'
import { codeOf, messageOf, WorkflowError } from './errors.js'
import type { Model } from './types.js'

const ENDPOINT_TIMEOUT_MS = 10 * 60 * 1000

/** A shell command that gets the prompt on standard input and prints the answer. */
export const commandModel =
  (command: string): Model =>
  (prompt, { signal }) =>
    runCommand(command, prompt, signal)

async function importPeers() {
  try {
    return await Promise.all([import('ai'), import('@ai-sdk/openai-compatible')])
  } catch (error) {
    if (codeOf(error) !== 'ERR_MODULE_NOT_FOUND') throw error
    throw new WorkflowError('A model endpoint needs two more packages: npm install ai@6 @ai-sdk/openai-compatible@2')
  }
}

/** An OpenAI-compatible endpoint. `url` is what stands before `/chat/completions`. */
export async function endpointModel(options: { url: string; model: string; key?: string }): Promise<Model> {
  const url = URL.canParse(options.url) ? new URL(options.url) : undefined
  if (!url || !/^https?:$/.test(url.protocol) || url.username || url.password || url.search) {
    throw new WorkflowError("The model's URL must be like http://127.0.0.1:11434/v1, with no key or query in it.")
  }
  const key = options.key?.trim() || undefined
  const [{ generateText }, { createOpenAICompatible }] = await importPeers()
  const model = createOpenAICompatible({ name: 'endpoint', baseURL: url.href, apiKey: key })(options.model)
  return async (prompt, { signal }) => {
    const request = generateText({ model, prompt, abortSignal: signal, timeout: ENDPOINT_TIMEOUT_MS })
    const { text, finishReason } = await request.catch((error) => {
      // Some endpoints repeat a wrong key in their answer.
      throw new Error(`The model endpoint failed: ${key ? messageOf(error).replaceAll(key, '…') : messageOf(error)}`)
    })
    if (finishReason === 'length' || finishReason === 'content-filter') {
      throw new Error(`The model's answer was cut off (${finishReason}).`)
    }
    return text
  }
}
