import { HumanMessage } from '@langchain/core/messages'
import {
  Annotation,
  DeltaChannel,
  Overwrite,
  ReducedValue,
  Send,
  START,
  StateGraph,
  StateSchema,
} from '@langchain/langgraph'
import { Topic } from '@langchain/langgraph/channels'
import { describe, expect, test } from 'vitest'
import { z } from 'zod'
import { LineageAnnotation } from '../../../src/adapters/langgraph/index.js'
import { denied } from '../support/desk.js'
import { approve, config, draft, MODES, read, resume, State, setup } from './support.js'

const blind = (action) => [action, { reads: [] }]
const after = (update) => async () => (await read()) && update

describe.each(MODES)('with %s', (mode) => {
  test.each([true, false])('a verdict of %s depends on each judge in a row', async (verdict) => {
    const { chain, change } = await setup({ mode })
    const graph = chain({ first: after({ agreed: verdict }), second: blind(() => ({ agreed: verdict })), approve })
    await graph.invoke({}, config)
    change()
    expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
  })

  test.each([
    ['notes', (text) => [text], new Overwrite([])],
    ['draft', () => true, null],
  ])('a stale %s counts no more once the input has cleared it', async (key, shape, cleared) => {
    const { chain, change, publish } = await setup({ mode })
    const graph = chain({ write: async () => ({ [key]: shape(await read()) }), publish })
    await graph.invoke({}, config)
    change()
    expect(await denied(graph.invoke({}, config))).toEqual(['source_changed'])
    await graph.invoke({ [key]: cleared }, config)
    expect(publish).toHaveBeenCalledTimes(2)
  })

  test.each([
    ['a message', ({ draft }) => ({ messages: [new HumanMessage(`Check: ${draft}`)] })],
    ['an input', ({ draft }) => ({ question: `Check: ${draft}` })],
  ])('%s that an edge builds for a Send depends on the state', async (_, build) => {
    const { gate, compile, change } = await setup({ mode })
    const builder = new StateGraph(State)
      .addNode({ write: gate.node(draft), approve: gate.node(approve) })
      .addEdge(START, 'write')
      .addConditionalEdges('write', (state) => new Send('approve', { ...build(state), lineage: state.lineage }))
    const graph = compile(builder)
    expect(await graph.invoke({}, config)).toHaveProperty('__interrupt__')
    change()
    expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
  })
})

describe('with gate.compile', () => {
  const keepLongest = (a, b) => (b.length >= a.length ? b : a)
  const withKey = (key) => Annotation.Root({ ...LineageAnnotation.spec, key })

  test.each([
    ['a reducer whose result is the last write', withKey(Annotation({ reducer: keepLongest })), 'a', 'bb'],
    ['a list to which a judge adds nothing', withKey(State.spec.notes), [], ['b']],
    [
      'a list that a later write empties',
      withKey(Annotation({ reducer: (a, b) => a.filter((x) => b.includes(x)) })),
      ['a'],
      ['b'],
    ],
    ['a Topic', withKey(new Topic({ accumulate: true })), [], ['b']],
    ['a DeltaChannel', withKey(new DeltaChannel((a: any, writes: any) => writes.reduce(keepLongest, a))), 'a', 'bb'],
    [
      'a ReducedValue',
      new StateSchema({
        lineage: new ReducedValue(z.any().default([]), { reducer: (LineageAnnotation.spec.lineage as any).operator }),
        key: new ReducedValue(z.string().default(''), { reducer: keepLongest }),
      }),
      'a',
      'bb',
    ],
  ])('every writer counts for %s', async (_, schema: any, first, second) => {
    const { gate, compile, change } = await setup()
    const builder = new StateGraph(schema)
      .addSequence({
        first: gate.node(after({ key: first })),
        second: gate.node(() => ({ key: second }), { reads: [] }),
        approve: gate.node(approve),
      })
      .addEdge(START, 'first')
    const graph = compile(builder)
    expect(await graph.invoke({}, config)).toHaveProperty('__interrupt__')
    change()
    expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
  })

  test.each([
    ['a plain key', { draft: true }, { draft: true }],
    ['a reducer that takes the update', { latest: 'a' }, { latest: 'b' }],
    ['an Overwrite', { notes: ['a'] }, { notes: new Overwrite(['a']) }],
    ['an Overwrite as JSON', { agreed: true }, { agreed: { type: '__overwrite__', value: true } }],
  ])('an earlier writer does not count after %s', async (_, first, second) => {
    const { chain, change, publish } = await setup()
    const inner = chain({ first: after(first), second: blind(() => second), approve }, {})
    const graph = chain({ inner: { bare: inner }, publish })
    await graph.invoke({}, config)
    change()
    await graph.invoke(resume(), config)
    expect(publish).toHaveBeenCalledOnce()
  })

  test("an Overwrite in a subgraph does not undo a write to the parent's reducer", async () => {
    const { chain, change } = await setup()
    const inner = chain({ reset: blind(() => ({ agreed: new Overwrite(true) })) }, {})
    const graph = chain({ judge: after({ agreed: true }), inner: { bare: inner }, approve })
    await graph.invoke({}, config)
    change()
    expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
  })

  test.each([
    ['a message', ({ draft }) => ({ messages: [new HumanMessage(draft)] })],
    ['a bare string', ({ draft }) => ({ messages: `${draft}!` })],
    ['an input', ({ draft }) => ({ question: `${draft}!` })],
  ])('%s from an ungated node depends on the state', async (_, bare) => {
    const { chain, change } = await setup()
    const graph = chain({ write: draft, copy: { bare }, approve: [approve, { reads: ['messages', 'question'] }] })
    expect(await graph.invoke({}, config)).toHaveProperty('__interrupt__')
    change()
    expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
  })

  test('a repair keeps the update of an unaffected node that overwrites', async () => {
    const { chain, change, publish, repair } = await setup()
    publish.mockReturnValue({ notes: new Overwrite(['a']) })
    const graph = chain({ write: draft, reset: blind(publish), approve })
    await graph.invoke({}, config)
    change()
    const { notes } = await graph.invoke(null, (await repair(graph, graph.invoke(resume(), config))).config)
    expect([notes, publish.mock.calls.length]).toEqual([['a'], 1])
  })
})
