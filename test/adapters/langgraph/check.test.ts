import { AIMessage } from '@langchain/core/messages'
import { interrupt } from '@langchain/langgraph'
import { expect, test } from 'vitest'
import { denied } from '../support/desk.js'
import { approve, config, draft, read, resume, setup } from './support.js'

const ask = async () => void interrupt(await read())
async function fail() {
  throw new Error(await read())
}

test.each([
  ['the state', () => draft],
  ['a question', () => ask],
  ['an error', () => fail],
  ['a question in a subgraph', (chain) => ({ bare: chain({ ask }, {}) })],
  ['the state of a subgraph', (chain) => ({ bare: chain({ write: draft, wait: { bare: approve } }, {}) })],
  ['a graph in a node', (chain) => chain({ write: draft, approve }, {})],
])('check covers %s', async (_, build) => {
  const { chain, gate, change } = await setup()
  const graph = chain({ first: () => ({ other: 'Hello.' }), node: build(chain) })
  await graph.invoke({ question: 'When?' }, config).catch((error) => expect(error.message).toContain('30 days'))
  expect((await gate.check(graph, config)).verdict).toBe('allow')
  expect(await denied(gate.check(graph, config, { audience: ['bob'] }))).toEqual(['source_forbidden'])
  change()
  expect(await denied(gate.check(graph, config))).toEqual(['source_changed'])
})

test('check passes again once a repair has asked anew', async () => {
  const { chain, gate, change, repair } = await setup()
  const graph = chain({ ask })
  await graph.invoke({}, config)
  change()
  const rewind = await repair(graph, graph.invoke(resume(), config))
  await graph.invoke(null, rewind.config)
  expect((await gate.check(graph, config)).verdict).toBe('allow')
})

test('check passes once the stale messages are cut, and not for what no node wrote', async () => {
  const { chain, gate, change } = await setup()
  const graph = chain({ answer: async () => ({ messages: [new AIMessage(await read())] }) })
  await graph.invoke({ messages: ['When?'] }, config)
  change()
  await graph.invoke({ messages: await gate.staleMessages(graph, config) }, config)
  await gate.check(graph, config)
  await graph.updateState(config, { draft: 'From nowhere.' })
  expect(await denied(gate.check(graph, config))).toEqual(['provenance_unknown'])
})
