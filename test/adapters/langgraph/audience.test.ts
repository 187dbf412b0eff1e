import { AIMessage } from '@langchain/core/messages'
import { tool } from '@langchain/core/tools'
import { ToolNode } from '@langchain/langgraph/prebuilt'
import { expect, test, vi } from 'vitest'
import { z } from 'zod'
import { denied } from '../support/desk.js'
import { approve, config, draft, read, resume, setup } from './support.js'

const as = (viewer: string) => ({ configurable: { ...config.configurable, viewer } })

test("a node's audience may come from the state, and a thread's from the config", async () => {
  const { chain, publish } = await setup()
  const graph = chain({ write: draft, publish: [publish, { audience: ({ question }) => [question] }] }, {})
  expect(await denied(graph.invoke({ question: 'bob' }))).toEqual(['source_forbidden'])
  await expect(graph.invoke({})).rejects.toThrow('must be a list of actors')
  expect(publish).not.toHaveBeenCalled()
  await graph.invoke({ question: 'carol' })
  expect(publish).toHaveBeenCalledOnce()

  const shared = await setup({ audience: ({ configurable }) => [configurable.viewer] })
  const waiting = shared.chain({ write: draft, approve, publish: shared.publish })
  await waiting.invoke({}, as('carol'))
  expect(await denied(waiting.invoke(resume(), as('bob')))).toEqual(['source_forbidden'])
  expect(shared.publish).not.toHaveBeenCalled()
})

test('staleMessages cuts what a new member may not see', async () => {
  const { chain, gate } = await setup({ audience: ({ configurable }) => [configurable.viewer] })
  const graph = chain({ answer: async () => ({ messages: [new AIMessage(await read())] }) })
  await graph.invoke({ messages: ['Hi.'] }, as('carol'))
  expect(await gate.staleMessages(graph, as('carol'))).toHaveLength(0)
  expect(await gate.staleMessages(graph, as('bob'))).toHaveLength(1)
})

test("a ToolNode's calls take their audience from their arguments", async () => {
  const { chain, gate } = await setup()
  const sent = vi.fn(() => 'Sent.')
  const tools = new ToolNode([tool(sent, { name: 'mail', schema: z.looseObject({}) })], { handleToolErrors: false })
  const answer = async ({ question }) => ({
    messages: [new AIMessage({ content: await read(), tool_calls: [{ id: 'c', name: 'mail', args: question }] })],
  })
  const graph = chain({ answer, tools: [tools, { toolAudience: { mail: ({ to }) => [to] } }] }, {})
  expect(await denied(graph.invoke({ question: { to: 'bob' } }))).toEqual(['source_forbidden'])
  expect((await graph.invoke({ question: { cc: 'bob' } })).messages.at(-1).text).toContain('was not run')
  expect(sent).not.toHaveBeenCalled()
  await graph.invoke({ question: { to: 'carol' } })
  expect(sent).toHaveBeenCalledOnce()
  expect(() => gate.node(tools, { toolAudience: { mial: () => [] } })).toThrow('names "mial"')
})
