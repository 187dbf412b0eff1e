import { generateText, stepCountIs, ToolLoopAgent, tool } from 'ai'
import { expect, test, vi } from 'vitest'
import { z } from 'zod'
import { usesOf } from '../../../src/adapters/ai-sdk/index.js'
import { denied, newGatedDesk } from '../support/desk.js'
import { runSnippet, snippetsOf } from '../support/snippets.js'
import { addedBy, call, readCall, scripted, user } from './models.js'
import { after, approving } from './support.js'

const [chat, retrieval] = snippetsOf('ai-sdk')
const sdk = { generateText, stepCountIs, ToolLoopAgent, tool, z, chatId: 'c', userId: 'alice' }

test("the page's chat keeps what a denied call had done, and tells the model of it", async () => {
  const { client, change } = await newGatedDesk()
  const model = scripted([readCall('made-up.md')], [readCall()], [call('publish', { text: 't' })])
  const send = vi.fn(after(change, 'sent'))
  const save = vi.fn()
  const ask = (history) => runSnippet(chat!, { ...sdk, client, model, send, save, history })
  const saved = () => save.mock.lastCall![0]
  await ask([user()])
  expect(await denied(ask(approving(saved())))).toEqual(['source_changed'])
  await ask(saved())
  expect(JSON.stringify(model.prompts.at(-1))).toMatch(/publish\\" already ran/)
  expect(send).toHaveBeenCalledOnce()
})

test("what the page's retrieval puts in a prompt is lineage", async () => {
  const { client, change } = await newGatedDesk()
  const run = await client.run({ actor: 'alice' })
  const model = scripted()
  const code = `import { currentStep, gated } from 'source-recheck/ai-sdk'\n${retrieval}`
  const agent = await runSnippet(code, { ...sdk, run, model, messages: [user()] }, 'agent')
  const direct = { stepId: (await run.steps()).at(-1)!.id }
  const added = await addedBy(await agent.generate({ prompt: 'When?' }))
  expect(model.prompts.map(([system]) => system.content)).toEqual(Array(2).fill('Refunds take 30 days.'))
  change()
  for (const uses of [[direct], await usesOf(run, added)]) {
    expect(await denied(run.gate(uses))).toEqual(['source_changed'])
  }
})
