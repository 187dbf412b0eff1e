import { join } from 'node:path'
import { AIMessage, HumanMessage, RemoveMessage } from '@langchain/core/messages'
import { expect, test } from 'vitest'
import { connectSqlite } from '../../../src/sqlite/driver.js'
import { denied } from '../support/desk.js'
import { config, read, setup } from './support.js'

/** Only the first answer reads a source. With `keep`, the chat is trimmed to that many messages. */
async function chat({ keep = Number.POSITIVE_INFINITY, words = (turn) => `Answer ${turn}.` } = {}) {
  const desk = await setup()
  let turn = 0
  const graph = desk.chain({
    async answer({ messages }) {
      if (turn++ === 0) await read()
      const old = messages.slice(0, Math.max(0, messages.length + 1 - keep))
      return { messages: [...old.map(({ id }) => new RemoveMessage({ id })), new AIMessage(words(turn))] }
    },
    sign: () => ({ other: `Signed ${turn}.` }),
  })
  const store = connectSqlite(join(desk.dir, 'recheck.db'), { readonly: true })
  const edges = () => store.prepare('select count(*) from edges').pluck().get() as number
  /** What the last of these turns left. */
  async function talk(turns: number) {
    let left: any
    for (let count = 0; count < turns; count++) {
      const before = edges()
      const { lineage } = await graph.invoke({ messages: [`Question ${turn}.`] }, config)
      left = { edges: edges() - before, handles: lineage.length }
    }
    return left
  }
  return { ...desk, graph, talk }
}

test('a late turn stores no more edges than an early one, and still depends on the first', async () => {
  const { talk, change, gate, graph } = await chat()
  const early = await talk(3)
  expect((await talk(12)).edges).toBe(early.edges)
  change()
  expect(await denied(talk(1))).toEqual(['source_changed'])
  expect(await gate.staleMessages(graph, config)).toHaveLength(15)
})

test.each([
  ['differ', undefined],
  ['are all the same', () => 'Yes.'],
])('in a trimmed chat whose answers %s, the lineage channel does not grow', async (_, words) => {
  const { talk, change } = await chat({ keep: 4, words })
  const early = await talk(6)
  expect(await talk(9)).toEqual(early)
  change()
  expect(await denied(talk(1))).toEqual(['source_changed'])
})

test('an earlier handle that was edited to vouch for another text is found out', async () => {
  const { talk, graph, chain } = await chat()
  await talk(3)
  const { values } = await graph.getState(config)
  values.lineage[0].value.writes[0].pieces.push('0'.repeat(64))
  const other = chain({ answer: () => {} }, {})
  expect(await denied(other.invoke(values))).toEqual(['output_mismatch'])
})

test('a message that was removed keeps its lineage when the next input brings it back', async () => {
  const { chain, change } = await setup()
  const updates = [
    async () => ({ messages: [new HumanMessage({ id: 'summary', content: await read() })] }),
    async () => ({ messages: [new RemoveMessage({ id: 'summary' })] }),
  ]
  const graph = chain({ edit: [() => updates.shift()?.(), { reads: [] }], answer: [() => {}, { reads: ['messages'] }] })
  const { messages } = await graph.invoke({ messages: [] }, config)
  await graph.invoke({ messages: [] }, config)
  change()
  expect(await denied(graph.invoke({ messages }, config))).toEqual(['source_changed'])
})

test('a key that no gated node reads may hold what cannot be hashed', async () => {
  const { chain } = await setup()
  const graph = chain({ answer: [async () => ({ draft: await read() }), { reads: [] }] })
  for (let turn = 0; turn < 2; turn++) expect((await graph.invoke({ other: Number.NaN }, config)).draft).toContain('30')
})
