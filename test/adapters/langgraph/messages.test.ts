import { AIMessage, HumanMessage, RemoveMessage } from '@langchain/core/messages'
import { Annotation, interrupt, Overwrite, REMOVE_ALL_MESSAGES, START, StateGraph } from '@langchain/langgraph'
import { describe, expect, test } from 'vitest'
import { LineageAnnotation } from '../../../src/adapters/langgraph/index.js'
import { denied } from '../support/desk.js'
import { config, draft, MODES, read, resume, State, setup } from './support.js'

const contents = ({ messages }) => messages.map(({ content }) => content)

describe.each(MODES)('with %s', (mode) => {
  async function chat(nodes) {
    const desk = await setup({ mode })
    const graph = desk.chain(nodes)
    const say = async (text) =>
      graph.invoke({ messages: [...(await desk.gate.staleMessages(graph, config)), text] }, config)
    return { ...desk, graph, say }
  }

  test.each([
    ['a message', new AIMessage('Yes.').toDict().data, (data) => new AIMessage(data.content)],
    ['an object', { role: 'assistant', content: 'Yes.' }, (data) => ({ ...data })],
    ['a pair', ['ai', 'Yes.'], (data) => data],
    ['a string', 'Yes.', (data) => data],
  ])('a fresh answer passes with the words of a stale one that was removed: %s', async (_, data, build) => {
    const { say, change, graph } = await chat({ answer: async () => (await read()) && { messages: [build(data)] } })
    await say('one')
    change()
    await say('two')
    expect(contents(await say('three'))).toEqual(['one', 'two', 'Yes.', 'three', 'Yes.'])
    change('Refunds take a year.')
    expect(await denied(graph.invoke({ messages: ['four'] }, config))).toEqual(['source_changed'])
  })

  test.each([0, 1])('of two answers with the same words only the stale one goes: number %i', async (stale) => {
    const ids = stale === 0 ? ['refunds.md', 'shipping.md'] : ['shipping.md', 'refunds.md']
    const answer = async () => (await read(ids.shift())) && { messages: [new AIMessage('Yes.')] }
    const { say, change, gate, graph } = await chat({ answer: [answer, { reads: [] }] })
    await say('one')
    const { messages } = await say('two')
    change()
    expect((await gate.staleMessages(graph, config)).map(({ id }) => id)).toEqual([messages[1 + 2 * stale].id])
  })

  const removeAll = () => new RemoveMessage({ id: REMOVE_ALL_MESSAGES })
  test.each([
    ['hands the list back', (list) => ({ messages: list })],
    ['removes all and adds them again', (list) => ({ messages: [removeAll(), ...list] })],
    ['overwrites the list', (list) => ({ messages: new Overwrite(list) })],
    [
      'builds each anew',
      (list) => ({ messages: [removeAll(), ...list.map(({ type, content }) => ({ role: type, content }))] }),
    ],
    ['copies one to another key', (list) => ({ messages: list.slice(-1), other: list[0] })],
  ])('typed messages stay when a node %s', async (_, rewrite) => {
    const { say, change, gate, graph } = await chat({
      answer: async ({ messages }) => rewrite([...messages, new AIMessage(await read())]),
    })
    await say('one')
    const { messages } = await say('two')
    change()
    const gone = (await gate.staleMessages(graph, config)).map(({ id }) => id)
    expect(contents({ messages: messages.filter(({ id }) => !gone.includes(id)) })).toEqual(['one', 'two'])
  })

  test('a summary in the form of a human message goes', async () => {
    const { say, change } = await chat({
      sum: async ({ messages }) => ({ messages: [removeAll(), new HumanMessage(await read()), ...messages] }),
    })
    await say('one')
    change()
    expect(contents(await say('two'))).toEqual(['Refunds take 7 days.', 'one', 'two'])
  })

  test.each(['gated', 'ungated'])('an answer that a %s node adds as a message stays', async (kind) => {
    const ask = () => ({ messages: [new HumanMessage(interrupt('And?'))] })
    const answer = async () => ({ messages: [new AIMessage(await read())] })
    const { say, change, graph } = await chat({ answer, ask: kind === 'gated' ? ask : { bare: ask } })
    await say('one')
    await graph.invoke(resume('two'), config)
    change()
    expect(contents(await say('three'))).toEqual(['one', 'two', 'three', 'Refunds take 7 days.'])
  })
})

test.each([
  ['the JSON of a message', (text) => JSON.parse(JSON.stringify(new HumanMessage(text)))],
  ['content blocks', (text) => ({ role: 'user', contentBlocks: [{ type: 'text', text }] })],
])('a human message that a node wrote as %s is not taken as typed', async (_, form) => {
  const { chain, change, publish } = await setup()
  const quote = async () => ({ messages: [form(await read())] })
  const graph = chain({ quote, change: { bare: () => void change() }, publish })
  expect(await denied(graph.invoke({ messages: ['When?'] }, config))).toEqual(['source_changed'])
})

test('nor is one that a reducer made of a text', async () => {
  const { gate, compile, change, publish } = await setup()
  const reducer = (list, text) => [...list, new HumanMessage(`Found: ${text}`)]
  const Found = Annotation.Root({ ...LineageAnnotation.spec, found: Annotation<any>({ reducer, default: () => [] }) })
  const quote = async () => ({ found: await read() })
  const nodes = { quote: gate.node(quote), change: () => void change(), publish: gate.node(publish) }
  const graph = compile(new StateGraph(Found).addSequence(nodes).addEdge(START, 'quote'))
  expect(await denied(graph.invoke({}, config))).toEqual(['source_changed'])
})

test('nor is one that an ungated node with an input schema of its own made of the state', async () => {
  const { chain, change, publish } = await setup()
  const input = Annotation.Root({ draft: State.spec.draft })
  const graph = chain({
    write: draft,
    quote: [{ bare: (state) => ({ messages: [new HumanMessage(state.draft)] }) }, { input }],
    change: { bare: () => void change() },
    publish: [publish, { reads: ['messages'] }],
  })
  expect(await denied(graph.invoke({}, config))).toEqual(['source_changed'])
})
