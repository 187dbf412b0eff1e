// A gated graph that a node hands to a queue, or leaves running.
import { AsyncResource } from 'node:async_hooks'
import { MemorySaver } from '@langchain/langgraph'
import { expect, test } from 'vitest'
import { denied } from '../support/desk.js'
import { approve, config, draft, read, resume, setup } from './support.js'

/** As a worker that was started before any node: it has no node's async context. */
const inQueue = AsyncResource.bind((job: () => any) => job())

test("what it reads outside its node's async context is behind that node's result", async () => {
  const { chain, change } = await setup()
  const inner = chain({ write: draft }, {})
  const fan = async (_, config) => ({ draft: (await inQueue(() => inner.invoke({}, config))).draft })
  const graph = chain({ fan, approve })
  expect((await graph.invoke({}, config)).draft).toBe('Refunds take 30 days.')
  change()
  expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
})

test('there it has the audience of its node', async () => {
  const { chain } = await setup()
  const inner = chain({ write: draft }, {})
  const send = async (_, config) => void (await inQueue(() => inner.invoke({}, config)))
  expect(await denied(chain({ send: [send, { audience: ['bob'] }] }).invoke({}, config))).toEqual(['source_forbidden'])
})

test.each([
  ['config', { checkpointer: new MemorySaver() }, config],
  ['context', {}, {}],
])('after its node has ended it still depends on what that read, by its %s', async (keeps, options, outerConfig) => {
  const { chain, withdraw, publish } = await setup()
  const inner = chain({ publish }, { checkpointer: false })
  let later: any
  async function handOver(_, config) {
    const given = { question: await read() }
    later = keeps === 'config' ? () => inner.invoke(given, config) : AsyncResource.bind(() => inner.invoke(given))
  }
  await chain({ handOver }, options).invoke({}, outerConfig)
  await later()
  withdraw()
  expect(await denied(later())).toEqual(['source_forbidden'])
  expect(publish).toHaveBeenCalledOnce()
})

test('a queue that a node once made does not tie other threads to that node', async () => {
  const { chain, withdraw, publish } = await setup()
  let queue: any
  async function first() {
    await read()
    queue = AsyncResource.bind((job: () => unknown) => job())
  }
  await chain({ first }, {}).invoke({}, config)
  withdraw()
  await queue(() => chain({ publish }, {}).invoke({}, { configurable: { thread_id: 'other' } }))
  expect(publish).toHaveBeenCalledOnce()
})
