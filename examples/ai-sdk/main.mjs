// An agent reads two documents and asks leave to publish a reply. See docs/ai-sdk.md.
// Usage: node main.mjs start|approve|repair [--no-gate]
import { readFile, writeFile } from 'node:fs/promises'
import { generateText, stepCountIs, tool } from 'ai'
import { createGateway } from 'source-recheck'
import { currentStep, dropStale, finishedMessages, gated } from 'source-recheck/ai-sdk'
import { isDenied } from 'source-recheck/client'
import { z } from 'zod'
import { model } from './model.mjs'

const [command, flag] = process.argv.slice(2)
if (!['start', 'approve', 'repair'].includes(command)) {
  console.error('Usage: node main.mjs start|approve|repair [--no-gate]')
  process.exit(2)
}
const isGated = flag !== '--no-gate'

const gateway = await createGateway({
  database: 'recheck.db',
  providers: { docs: { type: 'files', root: 'docs', access: 'access.yaml' } },
})
const run = await gateway.client().run({ id: 'chat-1', actor: 'alice' })

const tools = {
  read: tool({
    inputSchema: z.object({ id: z.enum(['refunds.md', 'shipping.md']) }),
    async execute({ id }) {
      const text = isGated
        ? (await currentStep().read({ provider: 'docs', id })).text
        : await readFile(`docs/${id}`, 'utf8')
      console.log(`summarised ${id.replace('.md', '')}`)
      return text
    },
  }),
  publish: tool({
    inputSchema: z.object({ text: z.string() }),
    needsApproval: true,
    async execute({ text }) {
      await writeFile('published.txt', text)
      console.log('published')
    },
  }),
}

const options = { noteEffects: true }
const save = (messages) => writeFile('chat.json', JSON.stringify(messages))
const load = async () => JSON.parse(await readFile('chat.json', 'utf8'))
const histories = {
  start: async () => [{ role: 'user', content: 'Can I send it back?' }],
  repair: async () => dropStale(run, await load(), options),
  async approve() {
    const messages = await load()
    const { approvalId } = messages.at(-1).content.at(-1)
    if (!approvalId) throw new Error('Nothing waits for approval. After a denial, run repair.')
    return [...messages, { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved: true }] }]
  },
}

let messages = []
try {
  messages = await histories[command]()
  const settings = { model, tools, messages, stopWhen: stepCountIs(10) }
  const result = await generateText(isGated ? gated(run, settings, options) : settings)
  // AI SDK 7 has `responseMessages`. There, `response.messages` holds only the last round.
  await save([...messages, ...(result.responseMessages ?? result.response.messages)])
  for (const { type, toolCall } of result.content) {
    if (type === 'tool-approval-request') console.log(`approve? ${toolCall.input.text}`)
  }
} catch (error) {
  if (!isDenied(error)) throw error
  const finished = finishedMessages(error)
  if (finished.length > 0) await save([...messages, ...finished])
  for (const { code, source } of error.decision.reasons) console.log(`denied: ${code} ${source?.id ?? ''}`)
  process.exitCode = 3
} finally {
  await gateway.close()
}
