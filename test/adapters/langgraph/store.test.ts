// The store, through which text passes from one thread to another.
import { AIMessage, HumanMessage } from '@langchain/core/messages'
import { END, getStore, InMemoryStore, MemorySaver, Send, START, StateGraph } from '@langchain/langgraph'
import { PostgresStore } from '@langchain/langgraph-checkpoint-postgres/store'
import { describe, expect, onTestFinished, test } from 'vitest'
import { queryPostgres, scratchPostgres } from '../../support/scratch.js'
import { denied } from '../support/desk.js'
import { approve, config, read, resume, State, setup } from './support.js'

const MEMOS = ['memos']
const get = async () => (await getStore()!.get(MEMOS, 'a'))!.value
const search = async () => (await getStore()!.search(MEMOS))[0]?.value
const remember = async () => getStore()!.put(MEMOS, 'a', { texts: [await read()] })

async function expectRecalledUntilWithdrawn(store, write, recall) {
  const { chain, withdraw } = await setup()
  await chain({ write }, { store }).invoke({})
  const graph = chain({ recall: async () => void (await recall()) }, { store })
  await graph.invoke({})
  withdraw()
  expect(await denied(graph.invoke({}))).toEqual(['source_forbidden'])
}

describe('an item keeps its mark', () => {
  class Notes {
    constructor(readonly texts: string[]) {}
  }

  test.each([
    ['a list', (texts) => texts],
    ['an instance of a class', (texts) => new Notes(texts)],
  ])('when its writer changes %s in place', async (_, build) => {
    async function write() {
      const texts = [await read()]
      await getStore()!.put(MEMOS, 'a', { notes: build(texts) })
      texts.push('more')
    }
    await expectRecalledUntilWithdrawn(new InMemoryStore(), write, get)
  })

  test('in a database whose items expire', async () => {
    const url = await scratchPostgres()
    const store = new PostgresStore({ connectionOptions: url, ttl: { defaultTtl: 60, refreshOnRead: true } })
    onTestFinished(() => store.stop())
    await expectRecalledUntilWithdrawn(store, remember, get)
    // The application's own reads keep an item alive, and not its mark.
    const lasting = await queryPostgres(url, 'SELECT namespace_path FROM store WHERE expires_at IS NULL')
    expect(lasting).toEqual([{ namespace_path: 'source-recheck' }])
  })

  test('when a database rewrites it', async () => {
    class DroppingNulls extends InMemoryStore {
      override batch(operations): any {
        const saved = (value) => JSON.parse(JSON.stringify(value, (_, each) => each ?? undefined))
        return super.batch(operations.map((each) => (each.value ? { ...each, value: saved(each.value) } : each)))
      }
    }
    const write = async () => getStore()!.put(MEMOS, 'a', { text: await read(), score: null })
    await expectRecalledUntilWithdrawn(new DroppingNulls(), write, get)
  })
})

test.each(Object.entries({ get, search }))(
  'what a reader adds in place after %s does not reach the store',
  async (_, find) => {
    const { chain } = await setup()
    const store = new InMemoryStore()
    await store.put(MEMOS, 'a', { texts: [], message: new AIMessage('Hello.') })
    async function add() {
      const { texts, message } = (await find())!
      texts.push(message.text, await read())
      message.content = texts[1]
      return { other: texts[0] }
    }
    expect((await chain({ add }, { store }).invoke({})).other).toBe('Hello.')
    expect(JSON.stringify(await store.get(MEMOS, 'a'))).not.toContain('30 days')
  },
)

describe('a conditional edge', () => {
  async function routed(route, nested = false) {
    const desk = await setup({ actor: ({ configurable }) => configurable.user ?? 'alice' })
    const store = new InMemoryStore()
    await desk.chain({ remember }, { store }).invoke({})
    const work = (state) => void desk.publish(approve(state))
    const builder = new StateGraph(State)
      .addNode('work', nested ? desk.chain({ work }, {}) : desk.gate.node(work))
      .addConditionalEdges(START, route)
    return { ...desk, graph: desk.compile(builder, { store, checkpointer: new MemorySaver() }) }
  }
  const asBob = { configurable: { thread_id: 'b', user: 'bob' } }
  const asInput = async ({ lineage }) => new Send('work', { question: await get(), lineage })
  const asMessage = async ({ lineage }, { store }) =>
    (await store.search(MEMOS)).map(
      ({ value }) => new Send('work', { messages: [new HumanMessage(value.texts[0])], lineage }),
    )

  test.each([
    ['an input', asInput, false],
    ['a message', asMessage, false],
    ['the input of a subgraph', asInput, true],
  ])('hands on the lineage of an item that it sends as %s', async (_, route, nested) => {
    const { graph, change, publish } = await routed(route, nested)
    const other = { configurable: { thread_id: 'u' } }
    for (const each of [config, other]) await graph.invoke({}, each)
    await graph.invoke(resume(), other)
    change()
    expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
    expect(publish).toHaveBeenCalledOnce()
  })

  test('sends no item that its actor may not read', async () => {
    expect(await denied((await routed(asInput)).graph.invoke({}, asBob))).toEqual(['source_forbidden'])
    expect(await (await routed(asMessage)).graph.invoke({ question: 'When?' }, asBob)).not.toHaveProperty(
      '__interrupt__',
    )
  })

  test('that only chooses a route by an item is not denied', async () => {
    const { graph, change } = await routed(async () => ((await get()) ? 'work' : END))
    change()
    expect(await graph.invoke({}, config)).toHaveProperty('__interrupt__')
  })
})
