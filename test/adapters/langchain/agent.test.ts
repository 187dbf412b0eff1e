import { AIMessage, ToolMessage } from '@langchain/core/messages'
import {
  Annotation,
  Command,
  InMemoryStore,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateGraph,
} from '@langchain/langgraph'
import { createAgent, humanInTheLoopMiddleware, toolStrategy } from 'langchain'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import * as langgraph from '../../../src/adapters/langgraph/index.js'
import { denied } from '../support/desk.js'
import { call, config, decide, lines, newTool, read, readThenSend, ScriptedModel, setup } from './support.js'

const afterTool = (name: string, args?: object) => (shown: string) =>
  shown.includes('tool: ') ? 'Done.' : [call(name, args)]

describe.each(['v1', 'v2'])('an agent of version %s', (version) => {
  test('works as without the gate while the source stands', async () => {
    const { ask, sent } = await setup(() => ({ version }))
    expect(lines((await ask()).messages).at(-1)).toBe('ai: Done: Refunds take 30 days')
    await ask('Thanks.')
    expect(sent).toEqual(['Refunds take 30 days'])
  })

  test('runs no tool for an answer whose source changed while the model wrote', async () => {
    const { ask, sent } = await setup(({ change }) => ({
      version,
      plan: (shown) => (shown.includes('30 days') && change()) || readThenSend(shown),
    }))
    expect(await denied(ask())).toEqual(['source_changed'])
    expect(sent).toEqual([])
  })

  test('shows the model the error of a tool, and no denial', async () => {
    const fail = newTool('fail', async () => Promise.reject(new Error(await read())))
    const { ask, say, model, withdraw } = await setup(() => ({ version, tools: [fail], plan: afterTool('fail') }))
    expect(lines((await ask()).messages)[2]).toContain('Error: Refunds take 30 days.')
    withdraw()
    expect(await denied(ask())).toEqual(['source_forbidden'])
    expect(await denied(say('Again.'))).toEqual(['source_forbidden'])
    expect(model.prompts.join()).not.toContain('Denied')
  })
})

test.each([
  ['invoke', (agent, input) => agent.invoke(input, config)],
  [
    'withConfig',
    (agent, input) =>
      agent
        .withConfig(config)
        .withConfig({ tags: ['a'] })
        .invoke(input),
  ],
  ['graph', (agent, input) => agent.graph.invoke(input, config)],
  ['stream', async (agent, input) => drain(await agent.stream(input, { ...config, streamMode: 'messages' }))],
  ['streamEvents', (agent, input) => drain(agent.streamEvents(input, { ...config, version: 'v2' }))],
])('a stale thread reaches no model through %s', async (_, run) => {
  const { agent, model, change } = await setup()
  await run(agent, { messages: ['Tell them.'] })
  change()
  expect(await denied(run(agent, { messages: ['And?'] }))).toEqual(['source_changed'])
  expect(model.prompts).toHaveLength(3)
})

async function drain(stream: AsyncIterable<unknown>) {
  for await (const _ of stream);
}

test('an agent that is built from the options of a gated one calls no model', async () => {
  const { agent, model } = await setup()
  await expect(createAgent(agent.options).invoke({ messages: ['Hi.'] }, config)).rejects.toThrow('outside a gated')
  expect(model.prompts).toEqual([])
})

test('without a checkpointer a history passes with its lineage, for whoever may read it', async () => {
  const { agent, change } = await setup(() => ({ checkpointer: undefined }), { actor: ({ context }) => context.user })
  const as = (user: string) => ({ context: { user } })
  const first = await agent.invoke({ messages: ['Tell them.'] }, as('alice'))
  const next = { ...first, messages: [...first.messages, 'Thanks.'] }
  await agent.invoke(next, as('alice'))
  expect(await denied(agent.invoke({ messages: next.messages }, as('alice')))).toEqual(['provenance_unknown'])
  expect(await denied(agent.invoke(next, as('bob')))).toEqual(['source_forbidden'])
  change()
  expect(await denied(agent.invoke(next, as('alice')))).toEqual(['source_changed'])
})

test('a message that updateState adds has no step', async () => {
  const { agent, ask } = await setup()
  await ask()
  await agent.updateState(config, { messages: [new AIMessage('Refunds take a year.')] })
  expect(await denied(ask())).toEqual(['provenance_unknown'])
})

test('what a tool writes with a Command keeps its lineage once the messages are gone', async () => {
  const keep = newTool('keep', async (_, { toolCallId: tool_call_id }) => {
    const messages = [new ToolMessage({ content: 'Kept.', tool_call_id })]
    return new Command({ update: { policy: await read(), messages } })
  })
  const stateSchema = z.object({ policy: z.string().nullish(), user: z.string() })
  const plan = (shown) => (shown.endsWith('Keep.') ? [call('keep')] : 'Done.')
  const { ask, say, change } = await setup(() => ({ tools: [keep], stateSchema, plan }), { inputs: ['user'] })
  expect((await ask('Keep.', { user: 'A' })).policy).toBe('Refunds take 30 days.')
  change()
  expect(await denied(say('And?'))).toEqual(['source_changed'])
  expect(lines((await say('Now?', { policy: null })).messages).at(-1)).toBe('ai: Done.')
})

test("what a tool puts in the store is checked with the reader's rights", async () => {
  const tools = [
    newTool('keep', async (_, { store }) => store.put(['memos'], 'a', { text: await read() }).then(() => 'Kept.')),
    newTool('recall', async (_, { store }) => JSON.stringify(await store.search(['memos']))),
  ]
  const plan = (shown) => afterTool(shown.slice('human: '.length))(shown)
  const actor = ({ configurable }) => configurable.thread_id.split('-')[0]
  const { agent } = await setup(() => ({ tools, plan, store: new InMemoryStore() }), { actor })
  const use = async (thread_id, name) =>
    (await agent.invoke({ messages: [name] }, { configurable: { thread_id } })).messages[2].text
  await use('alice-1', 'keep')
  expect(await use('alice-2', 'recall')).toContain('30 days')
  expect(await use('bob-1', 'recall')).toBe('[]')
})

test('a structured response that took two tries has the lineage of the thread, and does not outlast it', async () => {
  const responseFormat = toolStrategy(z.object({ days: z.number() }))
  const plan = (shown) => {
    const days = shown.match(/(\d+) days/)?.[1]
    return [
      days ? call(responseFormat[0]!.name, { days: shown.includes('Failed') ? Number(days) : days }) : call('read'),
    ]
  }
  const middleware = [{ name: 'last', afterAgent: () => {} }]
  const { ask, say, change, client } = await setup(() => ({ responseFormat, plan, middleware }))
  const { structuredResponse, lineage } = await ask()
  expect(structuredResponse).toEqual({ days: 30 })
  change()
  expect(await denied((await client.run({ id: 't', actor: 'alice' })).gate(lineage))).toEqual(['source_changed'])
  expect((await say('And now?')).structuredResponse).toEqual({ days: 7 })
})

test.each(['gated', 'plain'])('a %s agent in a tool keeps its reads over a pause', async (kind) => {
  const published: string[] = []
  const { ask, agent, change } = await setup(({ gate }) => {
    const tools = [
      newTool('read', () => read()),
      newTool('send', ({ text }) => interrupt('Send?') && published.push(text) && 'Sent.'),
    ]
    const inner = (kind === 'gated' ? gate.createAgent : createAgent)({ model: new ScriptedModel(readThenSend), tools })
    const delegate = newTool('delegate', async () => (await inner.invoke({ messages: ['Go.'] })).messages.at(-1).text)
    return { tools: [delegate], plan: afterTool('delegate') }
  })
  await ask()
  change()
  expect(await denied(agent.invoke(new Command({ resume: true }), config))).toEqual(['source_changed'])
  expect(published).toEqual([])
  change('Refunds take 30 days.')
  expect(lines((await agent.invoke(new Command({ resume: true }), config)).messages)[2]).toContain(
    'Done: Refunds take 30',
  )
})

test('an agent is a node of a gated graph', async () => {
  const { agent, client, change } = await setup(() => ({ checkpointer: undefined }))
  const gate = langgraph.createGate({ client, actor: 'alice' })
  const builder = new StateGraph(Annotation.Root({ ...MessagesAnnotation.spec, ...langgraph.LineageAnnotation.spec }))
    .addSequence({ agent: agent.graph, publish: gate.node(() => void interrupt('Publish?')) })
    .addEdge(START, 'agent')
  const graph = gate.compile(builder, { checkpointer: new MemorySaver() })
  await graph.invoke({ messages: ['Tell them.'] }, config)
  change()
  expect(await denied(graph.invoke(new Command({ resume: true }), config))).toEqual(['source_changed'])
})

test('a repair asks again about the new text', async () => {
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { send: true } })]
  const { ask, agent, gate, change, sent } = await setup(() => ({ middleware }))
  await ask()
  change()
  const repair = await gate.repair(agent, config, await agent.invoke(decide(), config).catch((error) => error))
  expect(JSON.stringify((await agent.invoke(null, repair.config)).__interrupt__)).toContain('7 days')
  await agent.invoke(decide(), config)
  expect(sent).toEqual(['Refunds take 7 days'])
})

test('with reportNotFound the model is told the same of a made-up source as of a hidden one', async () => {
  const plan = (shown) =>
    shown.includes('tool: ') ? 'Done.' : ['other.md', 'refunds.md'].map((id) => call('read', { id }))
  const { ask, withdraw } = await setup(() => ({ plan }), { reportNotFound: true })
  withdraw()
  expect(lines((await ask()).messages).slice(2)).toEqual(['tool: Not found.', 'tool: Not found.', 'ai: Done.'])
})

test('a state that has its own `lineage` is refused', async () => {
  await expect(setup(() => ({ stateSchema: z.object({ lineage: z.string() }) }))).rejects.toThrow('another name')
})
