// Text that outlives a try, or passes from node to node, by another way than an update.
import { HumanMessage } from '@langchain/core/messages'
import {
  Annotation,
  entrypoint,
  getCurrentTaskInput,
  getStore,
  InMemoryStore,
  pushMessage,
  START,
  StateGraph,
  task,
} from '@langchain/langgraph'
import { InMemoryCache } from '@langchain/langgraph-checkpoint'
import { describe, expect, test, vi } from 'vitest'
import { currentStep } from '../../../src/adapters/langgraph/index.js'
import { denied } from '../support/desk.js'
import { approve, config, draft, MODES, read, resume, setup } from './support.js'

const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false }
const failingOnce = () => vi.fn(() => ({})).mockRejectedValueOnce(new Error('busy'))
const plainGraph = (nodes: any, options?: object) =>
  new StateGraph(Annotation.Root({ draft: Annotation() }))
    .addSequence(nodes)
    .addEdge(START, Array.isArray(nodes) ? nodes[0][0] : Object.keys(nodes)[0])
    .compile(options)
const resolving = async () => ({
  draft: (await currentStep().resolve({ sources: [{ provider: 'docs', id: 'refunds.md' }] })).items[0]!.text,
})

function withTask(wait: () => unknown) {
  const look = task('look', draft)
  return async () => {
    const update = await look()
    await wait()
    return update
  }
}

describe.each(MODES)('with %s', (mode) => {
  describe.each([
    ['an inner graph', (wait) => plainGraph({ look: draft, wait })],
    ['a task', withTask],
    ['an entrypoint', (wait) => entrypoint('inner', withTask(wait))],
  ])('%s that goes on from what a failed try saved', (_, build) => {
    async function failed() {
      const desk = await setup({ mode })
      const graph = desk.chain({ agent: build(failingOnce()), publish: desk.publish })
      await expect(graph.invoke({}, config)).rejects.toThrow('busy')
      return { ...desk, graph }
    }

    test('passes while the source stands', async () => {
      const { graph } = await failed()
      expect((await graph.invoke(null, config)).draft).toBe('Refunds take 30 days.')
    })

    test('is denied after a change, and a repair starts it afresh', async () => {
      const { graph, change, repair, publish } = await failed()
      change()
      const failing = graph.invoke(null, config)
      expect(await denied(failing)).toEqual(['source_changed'])
      await graph.invoke(null, (await repair(graph, failing)).config)
      expect(publish.mock.calls.map(([state]) => state.draft)).toEqual(['Refunds take 7 days.'])
    })
  })

  test('what an inner graph resolved is recorded before its checkpoint is saved', async () => {
    const { chain, change } = await setup({ mode })
    const stop = new AbortController()
    const hanging = vi.fn(() => ({})).mockImplementationOnce(() => new Promise(() => stop.abort()))
    const inner = plainGraph({ look: resolving, hanging })
    // The try never ends, as in a process that was killed.
    const agent = (state) =>
      inner.invoke(state).catch((error) => (error.code === 'denied' ? Promise.reject(error) : new Promise(() => {})))
    const graph = chain({ agent })
    await expect(graph.invoke({}, { ...config, durability: 'sync', signal: stop.signal })).rejects.toThrow()
    change()
    expect(await denied(graph.invoke(null, config))).toEqual(['source_changed'])
  })

  test('a retry that starts from nothing does not inherit', async () => {
    const { chain, change } = await setup({ mode })
    const write = vi.fn(draft).mockImplementationOnce(async () => {
      await read()
      change()
      throw new Error('busy')
    })
    expect((await chain({ write: [write, { retryPolicy }] }).invoke({}, config)).draft).toBe('Refunds take 7 days.')
  })

  test('an inner graph that stopped at a breakpoint keeps its reads', async () => {
    const { chain, change, publish } = await setup({ mode })
    const graph = chain({ agent: plainGraph({ look: draft, publish }, { interruptBefore: ['publish'] }) })
    await graph.invoke({}, config)
    change()
    expect(await denied(graph.invoke(null, config))).toEqual(['source_changed'])
    expect(publish).not.toHaveBeenCalled()
  })

  test('an inner graph with a memory of its own keeps its reads from turn to turn', async () => {
    const { chain, change } = await setup({ mode })
    const inner = plainGraph({ look: async (state) => (state.draft ? {} : draft()) }, { checkpointer: true })
    const graph = chain({ agent: [async () => void (await inner.invoke({})), { reads: [] }] })
    await graph.invoke({}, config)
    await graph.invoke({}, config)
    change()
    expect(await denied(graph.invoke({}, config))).toEqual(['source_changed'])
  })

  test('the cache of a task is not used', async () => {
    const { chain, change, warn } = await setup({ mode })
    const look = task({ name: 'look', cachePolicy: {} }, draft)
    const graph = chain({ agent: () => look() }, { cache: new InMemoryCache() })
    await graph.invoke({})
    change()
    expect((await graph.invoke({})).draft).toBe('Refunds take 7 days.')
    expect(warn.mock.calls.filter(([text]) => text.includes('is ignored'))).toHaveLength(1)
  })

  test.each([
    [
      'graph',
      (use, cache) =>
        plainGraph(
          [
            ['look', draft, { cachePolicy: true }],
            ['use', use],
          ],
          { cache },
        ),
    ],
    [
      'entrypoint',
      (use, cache) =>
        entrypoint({ name: 'inner', cache }, async () => use(await task({ name: 'look', cachePolicy: {} }, draft)())),
    ],
  ])('a hit in the cache of an inner %s is refused, also on a resume', async (_, build) => {
    const { chain, publish } = await setup({ mode })
    const inner: any = build(publish, new InMemoryCache())
    const graph = chain({ agent: () => inner.invoke({}) })
    await graph.invoke({}, { configurable: { thread_id: 'first' } })
    for (const input of [{}, null])
      await expect(graph.invoke(input, config)).rejects.toThrow('"look" has a cachePolicy')
    expect(publish).toHaveBeenCalledOnce()
  })

  test.each([
    ['changes an input in place', async ({ question }) => void question.push(await read())],
    [
      'changes a typed message in place',
      async ({ messages }) => void Object.assign(messages[0], { content: await read() }),
    ],
    ['pushes a message', async () => void pushMessage(new HumanMessage({ id: 'm', content: await read() }))],
  ])('a node that %s has written it', async (_, write) => {
    const { chain, change } = await setup({ mode })
    const graph = chain({ write, approve })
    expect(JSON.stringify(await graph.invoke({ question: [], messages: ['hello'] }, config))).toContain('30 days')
    change()
    expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
  })

  test('a retry inherits from a try that changed its input in place', async () => {
    const { chain, change, publish } = await setup({ mode })
    publish.mockImplementationOnce(async ({ question }) => {
      question.push(await read())
      change()
      throw new Error('busy')
    })
    const graph = chain({ publish: [publish, { retryPolicy }] })
    expect(await denied(graph.invoke({ question: [] }, config))).toEqual(['source_changed'])
    expect(publish).toHaveBeenCalledOnce()
  })

  test('getCurrentTaskInput gives no more than `reads`', async () => {
    const { chain } = await setup({ mode })
    const peek = () => ({ other: Object.keys(getCurrentTaskInput() as object) })
    const graph = chain({ write: draft, peek: [peek, { reads: ['question'] }] })
    expect((await graph.invoke({ question: 'q' }, config)).other).toEqual(['question', 'lineage'])
  })

  test("an item in the store is checked with the reader's rights", async () => {
    const { chain } = await setup({ mode, actor: ({ configurable }) => configurable.user })
    const store = new InMemoryStore()
    await store.put(['memos'], 'own', { text: 'From the application.' })
    const as = (user, node) => chain({ node }, { store }).invoke({}, { configurable: { user } })
    const get = async () => ({ other: (await getStore()!.get(['memos'], 'policy'))!.value })
    const search = async (_, { store }) => ({ other: (await store.search([])).map(({ key }) => key) })
    await as('alice', async (_, { store }) => store.put(['memos'], 'policy', { text: await read() }))
    expect((await as('alice', get)).other).toEqual({ text: 'Refunds take 30 days.' })
    expect((await as('alice', search)).other).toEqual(['own', 'policy'])
    expect(await denied(as('bob', get))).toEqual(['source_forbidden'])
    expect((await as('bob', search)).other).toEqual(['own'])
    expect((await as('bob', async () => ({ other: await getStore()!.listNamespaces() }))).other).toEqual([['memos']])
  })

  test('getState shows a subgraph inside a gated node, which streams and draws as before', async () => {
    const { chain } = await setup({ mode })
    const graph = chain({ inner: chain({ write: draft, approve }, {}) })
    const events: string[] = []
    for await (const { event, name } of graph.streamEvents({}, { ...config, version: 'v2' }))
      events.push(`${event} ${name}`)
    expect(events).toContain('on_chain_end write')
    const updates: string[] = []
    for await (const [, update] of await graph.stream({}, { configurable: { thread_id: 'u' }, subgraphs: true }))
      updates.push(...Object.keys(update))
    expect(new Set(updates)).toEqual(new Set(['write', '__interrupt__']))
    const [{ state }] = (await graph.getState(config, { subgraphs: true })).tasks
    expect([state.values.draft, state.next]).toEqual(['Refunds take 30 days.', ['approve']])
    expect((await graph.getGraphAsync({ xray: true })).drawMermaid()).toContain('approve')
  })
})
