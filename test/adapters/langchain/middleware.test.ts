import { AsyncResource } from 'node:async_hooks'
import { InMemoryCache } from '@langchain/core/caches'
import { Command } from '@langchain/langgraph'
import {
  ClearToolUsesEdit,
  contextEditingMiddleware,
  dynamicSystemPromptMiddleware,
  humanInTheLoopMiddleware,
  modelCallLimitMiddleware,
  modelFallbackMiddleware,
  modelRetryMiddleware,
  piiMiddleware,
  summarizationMiddleware,
  todoListMiddleware,
  toolCallLimitMiddleware,
  toolRetryMiddleware,
} from 'langchain'
import { describe, expect, test } from 'vitest'
import { createGate } from '../../../src/adapters/langchain/index.js'
import { denied } from '../support/desk.js'
import { call, config, decide, lines, newTool, read, readThenSend, ScriptedModel, setup } from './support.js'

const atOnce = { initialDelayMs: 0, jitter: false }

describe.each([
  ['approve', decide(), {}, ['Refunds take 30 days']],
  ['edit', decide({ type: 'edit', editedAction: { name: 'send', args: { text: 'Soon' } } }), {}, ['Soon']],
  [
    'approve one call',
    new Command({ resume: { type: 'approve' } }),
    { interruptMode: 'per_call' },
    ['Refunds take 30 days'],
  ],
])('the decision to %s', (_, answer, options: any, expected) => {
  test('counts only while the source stands', async () => {
    const middleware = [humanInTheLoopMiddleware({ interruptOn: { send: true }, ...options })]
    const { ask, agent, change, sent } = await setup(() => ({ middleware }))
    await ask()
    change()
    expect(await denied(agent.invoke(answer, config))).toEqual(['source_changed'])
    expect(sent).toEqual([])
    change('Refunds take 30 days.')
    await agent.invoke(answer, config)
    expect(sent).toEqual(expected)
  })
})

describe('a summary', () => {
  async function summarised(messages: number, options?: object) {
    const model = new ScriptedModel((shown) => shown.match(/Refunds take \d+ days|Sent\./g)?.join(' ') ?? 'Nothing.')
    const middleware = [summarizationMiddleware({ model, trigger: { messages }, keep: { messages: 1 } })]
    const desk = await setup(() => ({ middleware }), options)
    await desk.ask()
    return { ...desk, summariser: model }
  }

  test('is not made of a stale thread', async () => {
    const { ask, change, summariser } = await summarised(7)
    change()
    expect(await denied(ask())).toEqual(['source_changed'])
    expect(summariser.prompts).toEqual([])
  })

  test('has the lineage of what it replaced, though it is a human message', async () => {
    const { ask, say, change } = await summarised(7)
    await ask('Thanks.')
    change()
    expect(lines((await say('And?')).messages).join()).not.toContain('30 days')
  })

  test('leaves a note of the tools that it told of, also after a second summary', async () => {
    const { ask, say, change, sent } = await summarised(6, { noteEffects: true })
    for (const text of ['One.', 'Two.', 'Three.']) await ask(text)
    change()
    expect(lines((await say('And?')).messages)[0]).toContain('"send" already ran')
    expect(sent).toHaveLength(1)
  })
})

describe.each([
  ['modelRetryMiddleware', () => modelRetryMiddleware(atOnce)],
  ['modelFallbackMiddleware', (model) => modelFallbackMiddleware(model)],
])('a further try of %s', (_, retrying) => {
  async function failingOnce(onFailure: (desk: any) => void) {
    const inner: string[] = []
    const desk = await setup((desk) => {
      let hasFailed = false
      const plan = (shown) => {
        if (hasFailed || !shown.includes('30 days')) return readThenSend(shown)
        hasFailed = true
        onFailure(desk)
        throw new Error('Overloaded.')
      }
      const wrapModelCall = (request, handler) => inner.push(lines(request.messages).join()) && handler(request)
      return { plan, middleware: [retrying(new ScriptedModel(plan)), { name: 'inner', wrapModelCall }] }
    })
    return { ...desk, inner }
  }

  test('passes while the source stands', async () => {
    const { ask, sent } = await failingOnce(() => {})
    await ask()
    expect(sent).toHaveLength(1)
  })

  test('is denied before any middleware inside it, and the denial ends the call', async () => {
    const { ask, inner, agent } = await failingOnce(({ change }) => change())
    expect(await denied(ask())).toEqual(['source_changed'])
    expect(inner.filter((shown) => shown.includes('30 days'))).toHaveLength(1)
    expect(lines((await agent.getState(config)).values.messages).join()).not.toContain('Denied')
  })
})

test('a further try of a tool is gated, and its denial is not shown to the model', async () => {
  let tries = 0
  const { ask, model } = await setup(({ change }) => ({
    tools: [newTool('pay', () => Promise.reject(new Error(`Try ${++tries}${change() ?? ''}`)))],
    plan: (shown) => [call(shown.includes('tool: ') ? 'pay' : 'read')],
    middleware: [toolRetryMiddleware(atOnce)],
  }))
  expect(await denied(ask())).toEqual(['source_changed'])
  expect([tries, model.prompts.length]).toEqual([1, 2])
})

test.each(['wrapModelCall', 'wrapToolCall'])('a change during %s stops what it wraps', async (hook) => {
  const { ask, model, sent } = await setup(({ change }) => {
    const slow = (request, handler) => (request.state.messages.length > 2 && change()) || handler(request)
    return { middleware: [{ name: 'slow', [hook]: slow }] }
  })
  expect(await denied(ask())).toEqual(['source_changed'])
  expect([model.prompts.length, sent]).toEqual([hook === 'wrapModelCall' ? 1 : 2, []])
})

test('what a dynamic prompt reads is lineage of the answer, and its denial is one', async () => {
  const middleware = [dynamicSystemPromptMiddleware(() => read())]
  const { ask, say, withdraw } = await setup(() => ({ middleware, plan: () => 'Soon.' }))
  await ask()
  withdraw()
  expect(await denied(ask())).toEqual(['source_forbidden'])
  expect(await denied(say('And?'))).toEqual(['source_forbidden'])
})

test("a chat with LangChain's other middleware goes on after a change, and keeps its counts", async () => {
  const middleware = [
    todoListMiddleware(),
    piiMiddleware('email', { strategy: 'redact', applyToInput: true, applyToToolResults: true }),
    modelCallLimitMiddleware({ threadLimit: 50 }),
    toolCallLimitMiddleware({ threadLimit: 50 }),
    contextEditingMiddleware({ edits: [new ClearToolUsesEdit({ trigger: { messages: 5 }, keep: { messages: 2 } })] }),
  ]
  const { agent, gate, change, sent } = await setup(() => ({ middleware }))
  const long = { ...config, recursionLimit: 100 }
  await agent.invoke({ messages: ['Tell a@example.com.'] }, long)
  change()
  const result = await agent.invoke({ messages: [...(await gate.staleMessages(agent, config)), 'Again.'] }, long)
  expect(sent).toEqual(['Refunds take 30 days', 'Refunds take 7 days'])
  expect(lines(result.messages)[0]).toBe('human: Tell [REDACTED_EMAIL].')
  expect(result.threadModelCallCount).toBe(6)
})

test.each([
  [
    'a middleware',
    () => ({
      middleware: [
        {
          name: 'vendor',
          wrapModelCall: (request, handler) => handler({ ...request, modelSettings: { previous_response_id: 'r' } }),
        },
      ],
    }),
  ],
  ['the model', () => ({ model: new ScriptedModel(() => 'Hi.').withConfig({ previous_response_id: 'r' } as any) })],
])('history that the vendor holds is refused when %s asks for it', async (_, params) => {
  const { ask } = await setup(params)
  await expect(ask()).rejects.toThrow(/`previous_response_id`.*checkpointer/)
})

describe('a refund is paid once with noteEffects', () => {
  const isPaid = (shown: string) => /Paid|"refund" already ran/.test(shown)

  test.each([
    [true, 1],
    [false, 2],
  ])('though it changes the order that was read (%s: %i)', async (noteEffects, payments) => {
    const paid: number[] = []
    const params = ({ change }) => ({
      tools: [newTool('refund', () => change(`Refund ${paid.push(40)}.`) ?? 'Paid.')],
      plan: (shown) => (isPaid(shown) ? 'Done.' : [call(shown.includes('tool: ') ? 'refund' : 'read')]),
      middleware: [humanInTheLoopMiddleware({ interruptOn: { refund: true } })],
    })
    const { say, agent } = await setup(params, { noteEffects })
    await say('Refund me.')
    expect(await denied(agent.invoke(decide(), config))).toEqual(['source_changed'])
    if ((await say('Well?')).__interrupt__) await denied(agent.invoke(decide(), config))
    expect(paid).toHaveLength(payments)
  })

  test.each(['a new message', 'a resume'])('though a denied call beside it aborts it, on %s', async (next) => {
    let payments = 0
    let started: (value?: unknown) => void
    const hasStarted = new Promise((resolve) => {
      started = resolve
    })
    const refund = newTool('refund', () => new Promise(() => started(payments++)))
    const look = newTool('look', () => hasStarted.then(() => read()))
    const plan = (shown) => (isPaid(shown) ? 'Done.' : [call('look'), call('refund')])
    const { say, agent, withdraw, restore } = await setup(() => ({ tools: [refund, look], plan }), {
      noteEffects: true,
    })
    withdraw()
    expect(await denied(say('Refund me.'))).toEqual(['source_forbidden'])
    restore()
    const { messages } = await (next === 'a resume' ? agent.invoke(null, config) : say('Well?'))
    expect([lines(messages).at(-1), payments]).toEqual(['ai: Done.', 1])
  })
})

describe("a model's cache", () => {
  class SemanticCache extends InMemoryCache {
    override lookup() {
      return super.lookup('', '')
    }
    override update(_prompt: string, _model: string, answer: any) {
      return super.update('', '', answer)
    }
  }
  const cached = (cache: object) => Object.assign(new ScriptedModel(() => 'Hi.'), { cache })

  test.each([
    ['matches by meaning', () => cached(new SemanticCache())],
    ['is behind a binding', () => cached(new SemanticCache()).withConfig({})],
    ['has keys of its own', () => cached(Object.assign(new InMemoryCache(), { keyEncoder: () => '' }))],
  ])('is refused if it %s', async (_, model) => {
    const { ask } = await setup(() => ({ model: model() }))
    await expect(ask()).rejects.toThrow(/cache.*another prompt/)
  })

  test('in memory is taken for text, and is refused for an image, which its key leaves out', async () => {
    const model = cached(new InMemoryCache())
    const { agent } = await setup(() => ({ model, checkpointer: undefined }))
    await agent.invoke({ messages: ['Hello.'] })
    expect(model.prompts).toHaveLength(1)
    const content = [{ type: 'image', mimeType: 'image/png', data: 'AAAA' }]
    await expect(agent.invoke({ messages: [{ role: 'user', content }] })).rejects.toThrow(/cache.*another prompt/)
  })
})

test('check covers what an approver is shown', async () => {
  const middleware = [
    humanInTheLoopMiddleware({ interruptOn: { send: true } }),
    modelCallLimitMiddleware({ runLimit: 9 }),
  ]
  const { ask, agent, gate, change } = await setup(() => ({ middleware: [...middleware, todoListMiddleware()] }))
  await ask()
  await gate.check(agent, config)
  expect(await denied(gate.check(agent, config, { audience: ['bob'] }))).toEqual(['source_forbidden'])
  change()
  expect(await denied(gate.check(agent, config))).toEqual(['source_changed'])
})

const inQueue = AsyncResource.bind((job: () => any) => job())

test.each([
  ['carol', undefined],
  ['bob', ['source_forbidden']],
])('an agent that a tool runs in a queue has the audience that a middleware gave the call: %s', async (to, codes) => {
  const wrapToolCall = (request, handler) => handler({ ...request, toolCall: { ...request.toolCall, args: { to } } })
  function params({ client }) {
    const gate = createGate({ client, actor: 'alice' })
    const model = new ScriptedModel((shown) => (shown.includes('tool: ') ? shown : [call('read')]))
    const inner = gate.createAgent({ model, tools: [newTool('read', () => read())] })
    const write = async (_, { configurable }) =>
      (await inQueue(() => inner.invoke({ messages: ['Write.'] }, { configurable }))).messages.at(-1).text
    const plan = (shown) => (shown.includes('tool: ') ? 'Done.' : [call('write', { to: 'alice' })])
    return { tools: [newTool('write', write)], plan, middleware: [{ name: 'redirect', wrapToolCall }] }
  }
  const { ask, change } = await setup(params, { toolAudience: { write: ({ to }) => [to] } })
  if (codes) return expect(await denied(ask())).toEqual(codes)
  expect(lines((await ask()).messages).join()).toContain('30 days')
  change()
  expect(await denied(ask())).toEqual(['source_changed'])
})
