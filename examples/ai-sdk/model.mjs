// Stands in for a real model, so that the example needs no key: reads two documents, then publishes what they say.
import { randomUUID } from 'node:crypto'

function nextMove(prompt) {
  const parts = prompt.flatMap(({ role, content }) => (role === 'system' ? [] : content))
  const results = parts.filter(({ type }) => type === 'tool-result')
  if (results.some(({ toolName }) => toolName === 'publish')) return { type: 'text', text: 'Sent.' }
  const unread = ['shipping.md', 'refunds.md'].find((id) => !parts.some(({ input }) => input?.id === id))
  const notes = results.map(({ output }) => output.value.trim())
  const [toolName, input] = unread ? ['read', { id: unread }] : ['publish', { text: notes.sort().join(' ') }]
  return { type: 'tool-call', toolCallId: randomUUID(), toolName, input: JSON.stringify(input) }
}

export const model = {
  specificationVersion: 'v3',
  provider: 'example',
  modelId: 'scripted',
  supportedUrls: {},
  async doGenerate({ prompt }) {
    const part = nextMove(prompt)
    const finishReason = { unified: part.type === 'text' ? 'stop' : 'tool-calls' }
    return { content: [part], finishReason, usage: { inputTokens: {}, outputTokens: {} }, warnings: [] }
  },
}
