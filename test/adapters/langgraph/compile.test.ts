import { Annotation, interrupt, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph'
import { InMemoryCache } from '@langchain/langgraph-checkpoint'
import { describe, expect, test, vi } from 'vitest'
import { digest } from '../../../src/adapters/langgraph/digest.js'
import { denied } from '../support/desk.js'
import { approve, config, draft, MODES, read, resume, State, setup } from './support.js'

test.each([
  ['gate.compile', 0],
  ['builder.compile', 1],
])('a graph from %s warns %i times', async (mode, count) => {
  const { chain, publish, warn } = await setup({ mode })
  const graph = chain({ write: draft, publish }, {}).withConfig({ tags: ['a'] })
  await graph.invoke({})
  await graph.invoke({})
  expect(warn.mock.calls).toEqual(Array(count).fill([expect.stringContaining('gate.compile')]))
})

test('a state or a subgraph that leaves out the lineage is refused', async () => {
  const { gate, chain } = await setup()
  const bare = (schema) => new StateGraph(schema).addNode('a', () => ({})).addEdge(START, 'a')
  expect(() => gate.compile(bare(MessagesAnnotation))).toThrow('LineageAnnotation')
  for (const side of ['input', 'output']) {
    const inner = bare({ state: State, [side]: Annotation.Root({ draft: Annotation() }) }).compile()
    expect(() => chain({ inner: { bare: inner } })).toThrow('subgraph "inner"')
  }
})

describe('a cachePolicy', () => {
  const cached = { cachePolicy: { ttl: 60 } }

  test('is refused on a gated node, also as a default, on a subgraph or behind a wrapper', async () => {
    const { gate, chain } = await setup()
    expect(() => chain({ write: [draft, cached] })).toThrow('"write" has a cachePolicy')
    expect(() => chain({ inner: [{ bare: chain({ write: draft }, {}) }, cached] })).toThrow('cachePolicy')
    const builder = new StateGraph(State).setNodeDefaults(cached).addNode('write', gate.node(draft))
    expect(() => gate.compile(builder.addEdge(START, 'write'))).toThrow('cachePolicy')
    const wrapped = chain(
      { write: [{ bare: (...args: [any, any]) => gate.node(draft)(...args) }, cached] },
      { cache: new InMemoryCache() },
    )
    for (const _ of [1, 2]) await expect(wrapped.invoke({})).rejects.toThrow('cachePolicy')
  })

  test('works on an ungated node', async () => {
    const { chain, publish } = await setup()
    const graph = chain(
      { count: [{ bare: publish.mockReturnValue({ total: 1 }) }, cached] },
      { cache: new InMemoryCache() },
    )
    await graph.invoke({})
    expect([(await graph.invoke({})).total, publish.mock.calls.length]).toEqual([1, 1])
  })

  test('does not make a repair loop in a graph from builder.compile', async () => {
    const { chain, change, repair } = await setup({ mode: 'builder.compile' })
    const graph = chain(
      { write: [draft, cached], approve },
      { cache: new InMemoryCache(), checkpointer: new MemorySaver() },
    )
    await graph.invoke({}, config)
    change()
    const { config: again } = await repair(graph, graph.invoke(resume(), config))
    expect((await graph.invoke(null, again)).__interrupt__[0].value).toBe('Refunds take 7 days.')
  })
})

describe('an errorHandler', () => {
  test.each(['of the node', 'of the graph'])('%s does not run for a denial, and the repair works', async (kind) => {
    const { gate, compile, change, publish, repair } = await setup()
    const errorHandler = vi.fn()
    const builder = new StateGraph(State)
      .setNodeDefaults(kind === 'of the graph' ? { errorHandler } : {})
      .addSequence([
        ['write', gate.node(draft)],
        ['publish', gate.node(publish), kind === 'of the node' ? { errorHandler } : {}],
      ])
      .addEdge(START, 'write')
    const graph = compile(builder, { checkpointer: new MemorySaver(), interruptAfter: ['write'] })
    await graph.invoke({}, config)
    change()
    expect(await denied(graph.invoke(null, config))).toEqual(['source_changed'])
    await graph.invoke(null, (await repair(graph, graph.invoke(null, config))).config)
    await graph.invoke(null, config)
    expect(publish.mock.calls.map(([state]) => state.draft)).toEqual(['Refunds take 7 days.'])
    expect(errorHandler).not.toHaveBeenCalled()
  })

  test('gives way to its node on the resume after an outage', async () => {
    const { chain, outage, restore, publish } = await setup()
    const errorHandler = vi.fn()
    const graph = chain({ write: [draft, { errorHandler }], publish })
    outage()
    await expect(graph.invoke({}, config)).rejects.toMatchObject({ code: 'denied', retryable: true, status: 503 })
    restore()
    expect((await graph.invoke(null, config)).draft).toBe('Refunds take 30 days.')
    expect([publish.mock.calls.length, errorHandler.mock.calls.length]).toEqual([1, 0])
  })

  test.each(['node', 'subgraph'])('writes with the lineage of the %s that failed', async (kind) => {
    const { chain, change, client } = await setup()
    const fail = async () => Promise.reject(new Error(await read()))
    const errorHandler = (_, { error }) => ({ draft: error.message })
    const graph = chain({ write: [kind === 'node' ? fail : { bare: chain({ fail }, {}) }, { errorHandler }] })
    const { draft, lineage } = await graph.invoke({}, config)
    const run = await client.run({ id: 't', actor: 'alice' })
    expect([draft, (await run.gate(lineage)).checkedSources]).toEqual(['Refunds take 30 days.', 1])
    change()
    expect(await denied(run.gate(lineage))).toEqual(['source_changed'])
  })

  test('does not run for a timeout if what the node read has changed', async () => {
    const { chain, change } = await setup()
    const errorHandler = vi.fn()
    const slow = () => new Promise(() => change())
    const graph = chain({ write: draft, slow: [slow, { errorHandler, timeout: 2000 }] })
    expect(await denied(graph.invoke({}, config))).toEqual(['source_changed'])
    expect(errorHandler).not.toHaveBeenCalled()
  })
})

test.each(MODES)('a thread that 0.1.0 paused resumes with %s', async (mode) => {
  const { chain, client, publish } = await setup({ mode })
  const run = await client.run({ id: 't', actor: 'alice' })
  // The records of that release: it traced a verdict to its last writer alone.
  const output = { writes: [{ key: 'agreed', whole: digest(true), pieces: [digest(true)] }] }
  const judges = [await run.step('a', { uses: [] }, () => output), await run.step('b', { uses: [] }, () => output)]
  const state = { messages: [], notes: [], facts: {}, agreed: true, latest: '', total: 0 }
  await run.step('approve#old', { uses: [judges[1]!] }, () => ({
    paused: digest(['approve', state, [judges[1]!.step]]),
  }))
  const lineage = judges.map((handle) => ({ ...handle, superstep: handle.step }))
  const checkpointer = new MemorySaver()
  await chain({ approve: { bare: () => interrupt('?') } }, { checkpointer }).invoke({ agreed: true, lineage }, config)
  await chain({ approve, publish }, { checkpointer }).invoke(resume(), config)
  expect(publish).toHaveBeenCalledOnce()
})
