import { AIMessage, HumanMessage } from '@langchain/core/messages'
import { tool } from '@langchain/core/tools'
import { END, interrupt, Send, START, StateGraph } from '@langchain/langgraph'
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt'
import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { denied } from '../support/desk.js'
import { approve, config, draft, read, resume, State, setup } from './support.js'

const call = (name: string, id = 'refunds.md') => ({ id: crypto.randomUUID(), name, args: { id } })
const schema = z.object({ id: z.string() })
const lines = ({ messages }) => messages.map(({ type, content }) => `${type}: ${content}`)

/** `plan` gives the model's calls for what it is shown. A refund changes the order that the agent has read. */
async function agent(plan: (shown: string) => any[], { shape, asks, ...options }: any = {}) {
  const desk = await setup(options)
  const pay = vi.fn(() => {
    if (asks) interrupt('Pay?')
    paid.push('refund')
    desk.change('Refunded.')
    return 'Paid 40 EUR.'
  })
  const paid: string[] = []
  const tools = [tool(({ id }) => read(id), { name: 'read', schema }), tool(pay, { name: 'refund', schema })]
  const model = vi.fn((state) => ({
    messages: [new AIMessage({ content: '', tool_calls: plan(lines(state).join('\n')) })],
  }))
  const sendEach = ({ messages, lineage }) =>
    toolsCondition({ messages }) === END
      ? END
      : messages.at(-1).tool_calls.map((lg_tool_call) => new Send('tools', { lg_tool_call, lineage }))
  const builder = new StateGraph(State)
    .addNode('model', desk.gate.node(model))
    .addNode('tools', desk.gate.node(new ToolNode(tools, { handleToolErrors: false })))
    .addEdge(START, 'model')
    .addConditionalEdges('model', shape === 'Send' ? sendEach : toolsCondition, ['tools', END])
    .addEdge('tools', 'model')
  const graph = shape === 'subgraph' ? desk.chain({ agent: desk.compile(builder, {}) }) : desk.compile(builder)
  const say = async (text: string, cut?: object) =>
    graph.invoke(
      { messages: [...(await desk.gate.staleMessages(graph, config, cut as any)), new HumanMessage(text)] },
      config,
    )
  return { ...desk, graph, model, paid, say }
}

function refundOnce(shown: string) {
  if (/Paid|"refund" already ran/.test(shown)) return []
  return [call(shown.includes('tool: ') ? 'refund' : 'read')]
}

describe('an approved refund that changes the order', () => {
  async function refunded(options: object) {
    const desk = await agent(refundOnce, { asks: true, ...options })
    await desk.say('Refund me.')
    const failing = desk.graph.invoke(resume(), config)
    expect(await denied(failing)).toEqual(['source_changed'])
    return { ...desk, failing }
  }

  test('control: with no notes it is paid twice', async () => {
    const { say, graph, paid } = await refunded({})
    await say('Well?')
    await graph.invoke(resume(), config)
    expect(paid).toHaveLength(2)
  })

  test.each([
    ['the gate', { noteEffects: true }, undefined],
    ['the call', {}, { noteEffects: true }],
    ['an agent in a subgraph', { noteEffects: true, shape: 'subgraph' }, undefined],
  ])('is paid once with noteEffects on %s, and the note outlasts a later cut', async (_, options, cut) => {
    const { say, change, paid } = await refunded(options)
    const first = await say('Well?', cut)
    change('Closed.')
    const second = await say('Thanks.', cut)
    expect(lines(second).slice(0, -2)).toEqual(lines(first))
    expect(second.__interrupt__).toBeUndefined()
    expect(lines(second).join()).toMatch(/^human: Refund me.*"read" already ran.*"refund" already ran.*Well\?/s)
    expect(JSON.stringify(second.messages)).not.toMatch(/30 days|EUR|refunds\.md|tool_call_id/)
    expect(paid).toHaveLength(1)
  })

  test.each([undefined, 'subgraph'])('is not repeated by a repair (%s)', async (shape) => {
    const { graph, failing, repair, steps } = await refunded({ noteEffects: true, shape })
    await expect(repair(graph, failing)).rejects.toThrow(/would repeat .*the tool "refund".*staleMessages/)
    expect((await steps()).join()).not.toContain('discarded')
  })

  test('leaves no note if it was denied before it ran', async () => {
    const { say, graph, change, paid } = await agent(refundOnce, { asks: true, noteEffects: true })
    await say('Refund me.')
    change()
    await denied(graph.invoke(resume(), config))
    expect(lines(await say('Well?')).join()).not.toContain('"refund"')
    await denied(graph.invoke(resume(), config))
    expect(paid).toHaveLength(1)
  })
})

describe('a refund beside a call that is denied', () => {
  const both = (shown: string) => (/Paid|already ran/.test(shown) ? [] : [call('read', 'shipping.md'), call('refund')])

  test.each([undefined, 'Send'])('gets a note though its result is lost (%s)', async (shape) => {
    const { say, outage, paid } = await agent(both, { noteEffects: true, shape, inputs: ['lg_tool_call'] })
    outage()
    expect(await denied(say('Refund me.'))).toEqual(['provider_unavailable'])
    expect(lines(await say('Well?'))).toEqual([
      'human: Refund me.',
      expect.stringMatching(/^[^\n]*"refund" already ran[^\n]*$/),
      'human: Well?',
      'ai: ',
    ])
    expect(paid).toHaveLength(1)
  })

  test('is not run again when the node is', async () => {
    const { say, graph, outage, restore, paid } = await agent(both, { noteEffects: true })
    outage()
    await denied(say('Refund me.'))
    restore()
    expect(lines(await graph.invoke(null, config)).join()).toMatch(/Shipping is free.*"refund" already ran/)
    expect(paid).toHaveLength(1)
  })
})

test('a repair does not go back past a node with `effect`, but up to one', async () => {
  const { chain, change, publish, repair } = await setup()
  const pay = [() => void change(), { effect: true }]
  const graph = chain({ write: draft, pay, publish })
  await expect(repair(graph, graph.invoke({}, config))).rejects.toThrow('would repeat the node "pay"')

  const other = await setup()
  const earlier = other.chain({ pay: [other.publish, { effect: true }], write: draft, approve })
  await earlier.invoke({}, config)
  other.change()
  expect((await other.repair(earlier, earlier.invoke(resume(), config))).redo).toEqual(['write', 'approve'])
})

describe('with reportNotFound', () => {
  test('the model is told the same of a made-up source as of a hidden one', async () => {
    const plan = (shown) =>
      shown.includes('tool: ') ? [] : ['shipping-2.md', 'refunds.md', 'shipping.md'].map((id) => call('read', id))
    const { say, withdraw } = await agent(plan, { reportNotFound: true })
    withdraw()
    const [missing, hidden, found] = (await say('Look.')).messages.slice(2)
    expect(missing).toMatchObject({ type: 'tool', status: 'error', content: expect.stringMatching(/not found/i) })
    expect([hidden.status, hidden.content]).toEqual([missing.status, missing.content])
    expect(found.content).toBe('Shipping is free.')
  })

  test('an outage or a stale history still ends the call', async () => {
    const { say, outage, restore, model } = await agent(refundOnce, { reportNotFound: true })
    outage()
    expect(await denied(say('Refund me.'))).toEqual(['provider_unavailable'])
    expect(model).toHaveBeenCalledOnce()
    restore()
    expect(await denied(say('Well?'))).toEqual(['source_changed'])
  })
})
