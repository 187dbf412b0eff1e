import { writeFileSync } from 'node:fs'
import { AIMessage, HumanMessage } from '@langchain/core/messages'
import { getStore, InMemoryStore, interrupt, MemorySaver } from '@langchain/langgraph'
import { ToolNode } from '@langchain/langgraph/prebuilt'
import { describe, expect, test, vi } from 'vitest'
import { createGate, currentStep } from '../../../src/adapters/langgraph/index.js'
import { testChangingSources } from '../support/changing-sources.js'
import { denied } from '../support/desk.js'
import { config, draft, read, resume, setup } from './support.js'

describe('a graph with a ToolNode', () => testChangingSources('LangGraph'))

const REREAD = { onChange: 'reread' }
const ask = (prompt: unknown) => currentStep().call({ prompt }, () => new AIMessage(crypto.randomUUID()))
const answer = async ({ messages }) => ({ messages: [await ask(messages)] })

/** The first node quotes the policy, which then changes. */
async function afterChange(nodes: Record<string, any>, compileOptions?: object) {
  const desk = await setup()
  const quote = async () => ({ messages: [new AIMessage(await read())] })
  const graph = desk.chain({ quote, change: { bare: () => void desk.change() }, ...nodes }, compileOptions)
  return { ...desk, graph, go: () => graph.invoke({ messages: ['When?'] }, config) }
}

test.each([
  ['adds its answer', answer],
  ['hands the whole list back', async ({ messages }) => ({ messages: [...messages, await ask(messages)] })],
])('a node that sees the old messages is denied after a rereading node that %s', async (_, body) => {
  const publish = vi.fn()
  const { go, graph } = await afterChange({ answer: [body, REREAD], publish })
  expect(await denied(go())).toEqual(['source_changed'])
  expect(publish).not.toHaveBeenCalled()
  const { messages } = (await graph.getState(config)).values
  expect(messages.map(({ type }) => type)).toEqual(['human', 'ai', 'ai'])
})

test('a node that sees only what a rereading node wrote runs, unless that node made no call', async () => {
  for (const calls of [true, false]) {
    const publish = vi.fn()
    const write = async ({ messages }) => ({ other: calls ? (await ask(messages)).text : 'No call.' })
    const { go } = await afterChange({ write: [write, REREAD], publish: [publish, { reads: ['other'] }] })
    if (calls) await go()
    else expect(await denied(go())).toEqual(['source_changed'])
    expect(publish).toHaveBeenCalledTimes(calls ? 1 : 0)
  }
})

test('a value that a rereading node only hands back stays outdated', async () => {
  const { chain, change, publish } = await setup()
  const revise = async (state) => ({ ...state, other: (await ask(state.messages)).text })
  const nodes = { write: draft, change: { bare: () => void change() }, revise: [revise, REREAD] }
  const graph = chain({ ...nodes, publish: [publish, { reads: ['draft'] }] })
  expect(await denied(graph.invoke({}, config))).toEqual(['source_changed'])
  expect(publish).not.toHaveBeenCalled()
})

test('a prompt that leaves the note out is refused', async () => {
  const { go } = await afterChange({ answer: [({ messages }) => answer({ messages: messages.slice(0, 2) }), REREAD] })
  await expect(go()).rejects.toThrow('leaves out the note')
})

test('a node without messages rereads for itself, or is denied', async () => {
  for (const rereads of [true, false]) {
    const { chain, change } = await setup()
    async function revise({ draft }) {
      const items = rereads ? await currentStep().reread() : []
      return { other: await currentStep().call({ prompt: [draft, items] }, () => items[0]?.text) }
    }
    const graph = chain({
      write: draft,
      change: { bare: () => void change() },
      revise: [revise, { ...REREAD, reads: ['draft'] }],
    })
    if (rereads) expect((await graph.invoke({}, config)).other).toBe('Refunds take 7 days.')
    else expect(await denied(graph.invoke({}, config))).toEqual(['source_changed'])
  }
})

test('a step inside a rereading node is denied, also where the node lists only an answer that caught up', async () => {
  const send = vi.fn()
  async function sending(state) {
    await (await desk.client.run({ id: 't', actor: 'alice' })).step('send', { uses: [] }, () => send(state.messages))
  }
  const desk = await afterChange({ answer: [answer, REREAD], sending: [sending, REREAD] })
  expect(await denied(desk.go())).toEqual(['source_changed'])
  expect(send).not.toHaveBeenCalled()
})

test('the answer to an interrupt in a rereading node is denied after a change', async () => {
  const { go, graph } = await afterChange({ approve: [() => void interrupt('Well?'), REREAD] })
  await go()
  expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
})

test('a rereading node recalls from the store before its call, and then depends on what it found', async () => {
  const remember = async () => getStore()!.put(['memos'], 'a', { text: await read('shipping.md') })
  async function recall({ messages }) {
    const found = [await getStore()!.get(['memos'], 'a'), ...(await getStore()!.search(['memos']))]
    await ask([found, messages])
    return { other: found.map((item) => item!.value.text) }
  }
  const { go, client, graph, dir } = await afterChange(
    { remember: [remember, { reads: [] }], recall: [recall, REREAD] },
    { checkpointer: new MemorySaver(), store: new InMemoryStore() },
  )
  expect((await go()).other).toEqual(Array(2).fill('Shipping is free.'))
  const run = await client.run({ id: 't', actor: 'alice' })
  const last = (await graph.getState(config)).values.lineage.slice(-1)
  await run.gate(last)
  writeFileSync(`${dir}/docs/shipping.md`, 'Shipping is dear.')
  expect(await denied(run.gate(last))).toEqual(['source_changed'])
})

test('a summary keeps its lineage when a later node hands the whole list back', async () => {
  const { chain, change, gate } = await setup()
  const updates = [
    async () => ({ messages: [new HumanMessage(await read())] }),
    ({ messages }) => ({ messages: [...messages, new AIMessage('Noted.')] }),
  ]
  const next = (state) => updates.shift()?.(state)
  const graph = chain({ first: next, second: next })
  await graph.invoke({ messages: ['When?'] }, config)
  await graph.invoke({ messages: ['And?'] }, config)
  change()
  const { messages } = await graph.invoke({ messages: await gate.staleMessages(graph, config) }, config)
  expect(messages.map(({ text }) => text)).toEqual(['When?', 'And?'])
})

test('only a node that calls a model may reread', async () => {
  const { gate, client } = await setup()
  const tools = new ToolNode([], { handleToolErrors: false })
  for (const [action, options] of [[tools], [answer, { effect: true }], [answer, { consumer: 'tool' }]] as any)
    expect(() => gate.node(action, { ...REREAD, ...options })).toThrow('only calls a model')
  expect(() => createGate({ client, actor: 'alice', ...REREAD })).toThrow('gate.node')
})

test.each([
  ['under its id', (old) => ({ messages: [new AIMessage({ id: old.id, content: `${old.text} Checked.` })] })],
  ['as an object', (old) => ({ messages: [{ role: 'assistant', id: old.id, content: `${old.text} Checked.` }] })],
  ['in place', (old) => void Object.assign(old, { content: `${old.text} Checked.` })],
])('a message that rereading nodes edit %s stays outdated', async (_, rewrite) => {
  const publish = vi.fn()
  const edit = async ({ messages }) => (await ask(messages)) && rewrite(messages.find(({ type }) => type === 'ai'))
  const { go, gate, graph } = await afterChange({ edit: [edit, REREAD], again: [edit, REREAD], publish })
  expect(await denied(go())).toEqual(['source_changed'])
  expect(publish).not.toHaveBeenCalled()
  expect(await gate.staleMessages(graph, config)).toHaveLength(1)
})
