import { AIMessage, HumanMessage } from '@langchain/core/messages'
import { tool } from '@langchain/core/tools'
import { Command, END, interrupt, MessagesAnnotation, Overwrite, Send, START, StateGraph } from '@langchain/langgraph'
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt'
import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { createGate, currentStep } from '../../../src/adapters/langgraph/index.js'
import { denied } from '../support/desk.js'
import { approve, config, draft, MODES, read, resume, State, setup } from './support.js'

describe.each(MODES)('with %s', (mode) => {
  describe('values with no step', () => {
    test.each([
      ['an ungated node', { write: { bare: () => ({ draft: 'pasted' }) } }, {}],
      [
        'an ungated change of a gated value',
        { write: draft, edit: { bare: ({ draft }) => ({ draft: `${draft}!` }) } },
        {},
      ],
      ['an ungated element of a list', { a: () => ({ notes: ['a'] }), b: { bare: () => ({ notes: ['b'] }) } }, {}],
      ['an input that is not declared', {}, { draft: 'given' }],
      ["an assistant's message in the input", {}, { messages: [new AIMessage('said before')] }],
      ['a sum', { a: () => ({ total: 1 }), b: () => ({ total: 2 }) }, {}],
    ])('%s is denied, and no repair is offered', async (_, nodes, input) => {
      const { chain, publish, repair } = await setup({ mode })
      const graph = chain({ ...nodes, publish })
      const failing = graph.invoke({ question: 'q', ...input }, config)
      expect(await denied(failing)).toEqual(['provenance_unknown'])
      expect(await denied(repair(graph, failing))).toEqual(['provenance_unknown'])
      expect(publish).not.toHaveBeenCalled()
    })

    test('an input still carries the lineage of the nodes that wrote to it', async () => {
      const { chain, publish, change } = await setup({ mode, inputs: ['total'] })
      const count = async () => ({ total: (await read()).length })
      const graph = chain({ count, more: [() => ({ total: 1 }), { reads: [] }], approve, publish })
      await graph.invoke({ total: 5 }, config)
      change()
      expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
    })

    test('a state with no lineage channel is refused by name', async () => {
      const { gate } = await setup({ mode })
      const graph = new StateGraph(MessagesAnnotation)
        .addNode(
          'a',
          gate.node(() => ({})),
        )
        .addEdge(START, 'a')
        .compile()
      await expect(graph.invoke({ messages: [] })).rejects.toThrow('LineageAnnotation')
    })
  })

  test('values keep their step through reducers and a checkpoint', async () => {
    const { chain, publish } = await setup({ mode })
    const graph = chain({
      a: () => ({
        facts: { a: 1 },
        notes: [{ n: 1 }],
        messages: [{ role: 'assistant', content: 'one' }, ['ai', 'two']],
      }),
      b: () => new Command({ update: { facts: { b: [2] }, notes: ['b'], messages: new AIMessage('three') } }),
      c: () => ({ draft: { at: new Date(0), tags: new Set(['x']), by: new Map([['a', 1]]), bytes: Uint8Array.of(1) } }),
      d: () => ({ total: 3 }),
      e: () => ({ total: new Overwrite(9) }),
      approve,
      publish,
    })
    await graph.invoke({ messages: ['hello'] }, config)
    await graph.invoke(resume(), config)
    expect(publish.mock.calls[0]![0]).toMatchObject({ facts: { a: 1, b: [2] }, total: 9 })
  })

  test.each([(text) => text, (text) => ['Context:', text]])(
    'a bare string that the reducer makes a human message of keeps its step (%#)',
    async (shape) => {
      const { chain, publish, change, gate } = await setup({ mode })
      const graph = chain({ retrieve: async () => ({ messages: shape(await read()) }), approve, publish })
      const { messages } = await graph.invoke({ messages: ['hello'] }, config)
      change()
      expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
      expect((await gate.staleMessages(graph, config)).map(({ id }) => id)).toEqual(
        messages.slice(1).map(({ id }) => id),
      )
    },
  )

  test("a person's message does not depend on a node that copied its text", async () => {
    const { chain, change, gate } = await setup({ mode })
    const graph = chain({ copy: async ({ messages }) => ({ other: messages[0].content, draft: await read() }) })
    await graph.invoke({ messages: ['hello'] }, config)
    change()
    expect(await gate.staleMessages(graph, config)).toEqual([])
  })

  test('a node gets only what it `reads`, and depends on nothing else', async () => {
    const { chain, publish, change } = await setup({ mode })
    const graph = chain({
      write: draft,
      ship: [async () => ({ other: await read('shipping.md') }), { reads: [] }],
      edit: { bare: () => change() },
      publish: [publish, { reads: ['other'] }],
    })
    await graph.invoke({ question: 'q' }, config)
    expect(Object.keys(publish.mock.calls[0]![0])).toEqual(['other', 'lineage'])
  })

  describe('a retried node', () => {
    test('is a new step, and the failed try is discarded', async () => {
      const { chain, publish, steps } = await setup({ mode })
      const flaky = vi.fn(draft).mockRejectedValueOnce(new Error('boom'))
      const retryPolicy = { initialInterval: 1, jitter: false, logWarning: false }
      await chain({ write: [flaky, { retryPolicy }], publish }).invoke({}, config)
      expect(await steps()).toEqual(['write discarded', 'write succeeded', 'publish succeeded'])
    })

    test('discards a try that never ended, so that its name is not ambiguous', async () => {
      const { chain, publish, steps, client } = await setup({ mode })
      const stop = new AbortController()
      const hanging = vi.fn(draft).mockImplementationOnce(() => new Promise(() => stop.abort()))
      const graph = chain({ write: hanging, publish })
      await expect(graph.invoke({}, { ...config, signal: stop.signal })).rejects.toThrow()
      expect(await steps()).toEqual(['write open'])
      await graph.invoke(null, config)
      expect(await steps()).toEqual(['write discarded', 'write succeeded', 'publish succeeded'])
      const run = await client.run({ id: 't', actor: 'alice' })
      expect((await run.gate('all', { consumer: 'resume' })).verdict).toBe('allow')
    })
  })

  describe('an approval', () => {
    test('covers what its own node read before it paused, and is asked again after the repair', async () => {
      const { chain, publish, change, repair } = await setup({ mode })
      const graph = chain({
        async review() {
          const text = await read()
          interrupt(text)
          publish(text)
        },
      })
      await graph.invoke({}, config)
      change()
      const failing = graph.invoke(resume(), config)
      expect(await denied(failing)).toEqual(['source_changed'])
      const again = await graph.invoke(null, (await repair(graph, failing)).config)
      expect(again.__interrupt__[0].value).toBe('Refunds take 7 days.')
      await graph.invoke(null, config)
      expect(publish).not.toHaveBeenCalled()
      await graph.invoke(resume(), config)
      expect(publish.mock.calls).toEqual([['Refunds take 7 days.']])
    })

    test('does not count for another output, even one with a good step', async () => {
      const { chain, publish, repair } = await setup({ mode })
      const graph = chain({ write: async () => ({ draft: 'shown', other: await read() }), approve, publish })
      const { other } = await graph.invoke({}, config)
      await graph.updateState(config, { draft: other })
      const failing = graph.invoke(resume(), config)
      expect(await denied(failing)).toEqual(['provenance_unknown'])
      expect((await graph.invoke(null, (await repair(graph, failing)).config)).__interrupt__[0].value).toBe(other)
      await graph.invoke(null, config)
      expect(publish).not.toHaveBeenCalled()
      await graph.invoke(resume(), config)
      expect(publish).toHaveBeenCalledOnce()
    })

    test('survives a change of an input, an outage, and a second question', async () => {
      const { chain, publish, outage, restore } = await setup({ mode })
      const graph = chain({ write: draft, ask: () => ({ other: [interrupt(1), interrupt(2)] }), publish })
      await graph.invoke({ question: 'q' }, config)
      await graph.updateState(config, { question: 'edited' })
      await graph.invoke(resume('a'), config)
      outage()
      await expect(graph.invoke(resume('b'), config)).rejects.toMatchObject({ code: 'denied', retryable: true })
      restore()
      expect((await graph.invoke(resume('b'), config)).other).toEqual(['a', 'b'])
    })
  })

  test('the branches of a Send are steps of their own, and a repair reruns only the stale one', async () => {
    const { compile, gate, change, repair } = await setup({ mode })
    const work = vi.fn(async (state) => ({ notes: [await read(state.id)] }))
    const builder = new StateGraph(State)
      .addNode(
        'plan',
        gate.node(() => ({ other: ['refunds.md', 'shipping.md'] })),
      )
      .addNode('work', gate.node(work))
      .addNode('approve', gate.node(approve))
      .addEdge(START, 'plan')
      .addConditionalEdges('plan', ({ other, lineage }) => other.map((id) => new Send('work', { id, lineage })))
      .addEdge('work', 'approve')
    const graph = compile(builder)
    await graph.invoke({}, config)
    change()
    const rewind = await repair(graph, graph.invoke(resume(), config))
    expect(rewind.redo).toEqual(['work', 'approve'])
    expect((await graph.invoke(null, rewind.config)).notes).toEqual(['Refunds take 7 days.', 'Shipping is free.'])
    expect(work.mock.calls.map(([{ id }]) => id).sort()).toEqual(['refunds.md', 'refunds.md', 'shipping.md'])
  })

  test.each([true, false])('a verdict of %s from parallel judges depends on all of them', async (verdict) => {
    const { compile, gate, change } = await setup({ mode })
    const builder = new StateGraph(State)
      .addNode(
        'a',
        gate.node(async () => ({ agreed: Boolean(await read()) })),
      )
      .addNode(
        'b',
        gate.node(() => ({ agreed: verdict })),
      )
      .addNode('approve', gate.node(approve))
      .addEdge(START, 'a')
      .addEdge(START, 'b')
      .addEdge(['a', 'b'], 'approve')
    const graph = compile(builder)
    await graph.invoke({}, config)
    change()
    expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
  })

  test('a value that was replaced no longer counts', async () => {
    const { chain, publish, change } = await setup({ mode })
    const graph = chain({ write: draft, edit: { bare: () => change() }, again: [draft, { reads: [] }], publish })
    expect((await graph.invoke({}, config)).draft).toBe('Refunds take 7 days.')
    expect(publish).toHaveBeenCalledOnce()
  })

  test('a repair does not repeat the side effect of a later node that it did not affect', async () => {
    const { chain, publish, change, repair } = await setup({ mode })
    const graph = chain({ write: draft, notify: [publish, { reads: ['question'] }], approve })
    await graph.invoke({ question: 'q' }, config)
    for (const text of ['second', 'third']) {
      change(text)
      expect((await graph.invoke(null, (await repair(graph, graph.invoke(resume(), config))).config)).draft).toBe(text)
    }
    expect(publish).toHaveBeenCalledOnce()
  })

  test("a Send in a node's Command carries that node's lineage", async () => {
    const { compile, gate, change } = await setup({ mode })
    const plan = async () => new Command({ goto: new Send('approve', { draft: await read() }) })
    const builder = new StateGraph(State)
      .addNode('plan', gate.node(plan), { ends: ['approve'] })
      .addNode('approve', gate.node(approve))
      .addEdge(START, 'plan')
    const graph = compile(builder)
    expect(await graph.invoke({}, config)).toHaveProperty('__interrupt__')
    change()
    expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
  })

  test.each(['as a node', 'inside a gated node'])('lineage and approvals pass through a subgraph %s', async (how) => {
    const { chain, publish, change } = await setup({ mode })
    const inner = chain({ write: draft, approve }, {})
    const graph = chain({ inner: how === 'as a node' ? { bare: inner } : inner, second: approve, publish })
    await graph.invoke({}, config)
    expect((await graph.invoke(resume(), config)).draft).toBe('Refunds take 30 days.')
    change()
    expect(await denied(graph.invoke(resume(), config))).toEqual(['source_changed'])
    expect(publish).not.toHaveBeenCalled()
  })

  describe('a chat agent', () => {
    const lookUp = tool(({ id }) => read(id), { name: 'read', schema: z.object({ id: z.string() }) })

    async function chat() {
      const desk = await setup({ mode })
      const model = vi.fn(({ messages }) => {
        const last = messages.at(-1)
        const tool_calls = [{ id: crypto.randomUUID(), name: 'read', args: { id: last.content } }]
        return {
          messages: [new AIMessage(last.type === 'human' ? { content: '', tool_calls } : `It says: ${last.content}`)],
        }
      })
      const builder = new StateGraph(State)
        .addNode('model', desk.gate.node(model))
        .addNode('tools', desk.gate.node(new ToolNode([lookUp], { handleToolErrors: false })))
        .addEdge(START, 'model')
        .addConditionalEdges('model', toolsCondition, ['tools', END])
        .addEdge('tools', 'model')
      const graph = desk.compile(builder)
      const ask = (text: string, first: any[] = []) =>
        graph.invoke({ messages: [...first, new HumanMessage(text)] }, config)
      return { ...desk, model, graph, ask }
    }

    test("goes on without its stale turns, and a repair refuses to lose the person's input", async () => {
      const { ask, change, gate, graph, repair } = await chat()
      await ask('shipping.md')
      await ask('refunds.md')
      expect(await gate.staleMessages(graph, config)).toEqual([])
      change()
      const failing = ask('hello')
      expect(await denied(failing)).toEqual(['source_changed'])
      await expect(repair(graph, failing)).rejects.toThrow('would undo later input')
      const { messages } = await ask('refunds.md', await gate.staleMessages(graph, config))
      const text = messages.map(({ content }) => content).join('|')
      expect(text).toMatch(/It says: Shipping is free.*hello.*It says: Refunds take 7 days/)
      expect(text).not.toContain('30 days')
    })

    test('a denial in a tool ends the run, and the model is not shown it', async () => {
      const { ask, withdraw, model, gate } = await chat()
      withdraw()
      expect(await denied(ask('refunds.md'))).toEqual(['source_forbidden'])
      expect(model).toHaveBeenCalledOnce()
      expect(() => gate.node(new ToolNode([lookUp]))).toThrow('handleToolErrors: false')
    })
  })

  test('any thread id works, and so does none; a thread keeps its actor', async () => {
    const { client, chain, publish } = await setup({ mode })
    const thread = { configurable: { thread_id: 'team/ticket № 1' } }
    await chain({ write: draft, publish }).invoke({}, thread)
    await chain({ write: draft, publish }, {}).invoke({})
    const asBob = createGate({ client, actor: () => 'bob' }).node(publish)
    await expect(chain({ publish: { bare: asBob } }).invoke({}, thread)).rejects.toMatchObject({ code: 'id_conflict' })
    expect(publish).toHaveBeenCalledTimes(2)
    expect(currentStep).toThrow('outside a gated')
  })
})
