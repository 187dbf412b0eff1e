import { MemorySaver } from '@langchain/langgraph'
import { humanInTheLoopMiddleware, tool } from 'langchain'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { denied, newGatedDesk } from '../support/desk.js'
import { runSnippet, snippetsOf } from '../support/snippets.js'
import { call, decide, newTool, ScriptedModel } from './support.js'

test('the snippets of the LangChain page deny an approval, and send the new text', async () => {
  const { client, change } = await newGatedDesk()
  const [setup, turn] = snippetsOf('langchain')
  const sent: string[] = []
  const model = new ScriptedModel((shown) => {
    const text = shown.match(/\d+ days/)?.[0]
    return shown.includes('Sent.')
      ? 'Done.'
      : [text ? call('send_reply', { text }) : call('read_doc', { id: 'refunds.md' })]
  })
  const sendReply = newTool('send_reply', ({ text }) => sent.push(text) && 'Sent.')
  const given = { client, model, sendReply, tool, z, humanInTheLoopMiddleware, checkpointer: new MemorySaver() }
  const { agent, gate } = await runSnippet(setup!, given, '{ agent, gate }')
  const config = { configurable: { thread_id: 't' }, context: { user: 'alice' } }
  await runSnippet(turn!, { agent, gate, config, question: 'When?' })
  change()
  expect(await denied(agent.invoke(decide(), config))).toEqual(['source_changed'])
  await runSnippet(turn!, { agent, gate, config, question: 'Well?' })
  await agent.invoke(decide(), config)
  expect(sent).toEqual(['7 days'])
})
