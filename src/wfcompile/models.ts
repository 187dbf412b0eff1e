import { runCommand } from './child.js'
import { codeOf, messageOf, WorkflowError } from './errors.js'
import type { Model } from './types.js'

const ENDPOINT_TIMEOUT_MS = 10 * 60 * 1000

/** A shell command that gets the prompt on standard input and prints the answer. */
export const commandModel =
  (command: string): Model =>
  (prompt, { signal }) =>
    runCommand(command, prompt, signal)

/** The major versions of `ai` and `@ai-sdk/openai-compatible` that work together. */
const PAIRS = ['7 3', '7 2', '6 2']

async function versionOf(name: string): Promise<string | undefined> {
  try {
    return (await import(`${name}/package.json`, { with: { type: 'json' } })).default.version
  } catch (error) {
    if (codeOf(error) !== 'ERR_MODULE_NOT_FOUND') throw error
    return undefined
  }
}

async function importPeers() {
  const names = ['ai', '@ai-sdk/openai-compatible']
  const versions = await Promise.all(names.map(versionOf))
  if (!PAIRS.includes(versions.map((version) => version?.split('.')[0]).join(' '))) {
    const found = names.map((name, index) => (versions[index] ? `${name}@${versions[index]}` : `no ${name}`))
    throw new WorkflowError(
      'A model endpoint needs `npm install ai@7 @ai-sdk/openai-compatible@3`, or versions 6 and 2 of those. ' +
        `You have ${found.join(' and ')}.`,
    )
  }
  return Promise.all([import('ai'), import('@ai-sdk/openai-compatible')])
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
