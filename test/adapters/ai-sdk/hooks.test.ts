import {
  defaultSettingsMiddleware,
  extractReasoningMiddleware,
  generateObject,
  generateText,
  Output,
  pruneMessages,
  stepCountIs,
  ToolLoopAgent,
  tool,
  wrapLanguageModel,
} from 'ai'
import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { dropStale, gated, usesOf } from '../../../src/adapters/ai-sdk/index.js'
import { denied } from '../support/desk.js'
import { addedBy, asV2, call, engines, readCall, scripted, text, user } from './models.js'
import { after, approving, edited, read, setup } from './support.js'

describe('an agent', () => {
  test('the model, tools and prepareStep that prepareCall returns are gated', async () => {
    const { run, tools, turn, change } = await setup()
    const ask = (more, messages: any[] = [user()]) => {
      const prepareCall = (call) => ({ ...call, ...more })
      return new ToolLoopAgent(gated(run, { model: scripted(), prepareCall })).generate({ messages })
    }
    const history = await turn(scripted([readCall()]))
    const added = await addedBy(await ask({ model: scripted([readCall()]), tools }))
    change()
    const picked = scripted()
    expect(await denied(run.gate(await usesOf(run, added)))).toEqual(['source_changed'])
    expect(await denied(ask({ model: picked }, history))).toEqual(['source_changed'])
    expect(await denied(ask({ prepareStep: () => ({ model: picked }) }, history))).toEqual(['source_changed'])
    expect(await denied(ask({ model: picked, messages: history }))).toEqual(['source_changed'])
    expect(picked.prompts).toEqual([])
  })

  test("a denial in a tool ends the call under prepareCall's stop condition too", async () => {
    const { run, tools, withdraw } = await setup()
    withdraw()
    const prepareCall = (call) => ({ ...call, stopWhen: stepCountIs(1) })
    const agent = new ToolLoopAgent(gated(run, { model: scripted([readCall()]), tools, prepareCall }))
    expect(await denied(agent.generate({ prompt: 'Go.' }))).toEqual(['source_forbidden'])
  })

  test('what prepareCall wraps or copies is gated once', async () => {
    const { run, tools, publish, statuses } = await setup()
    const prepareCall = ({ model, tools: { publish }, ...rest }: any) => ({
      ...rest,
      model: wrapLanguageModel({ model, middleware: extractReasoningMiddleware({ tagName: 't' }) }),
      tools: { publish: { ...publish, execute: (input, options) => publish.execute(input, options) } },
    })
    const model = scripted([text('<t>Hm.</t>So.'), call('publish', { text: 't' })])
    const agent = new ToolLoopAgent(gated(run, { model, tools, prepareCall }, { noteEffects: true }))
    const added = await addedBy(await agent.generate({ prompt: 'Go.' }))
    await agent.generate({ messages: approving([user(), ...added]) })
    expect(publish).toHaveBeenCalledOnce()
    expect(await statuses()).toEqual(Array(5).fill('succeeded'))
  })

  test('tools that are added after gated() are gated', async () => {
    const { run, tools, change } = await setup()
    const agent = new ToolLoopAgent({ ...gated(run, { model: scripted([readCall()]) }), tools })
    const added = await addedBy(await agent.generate({ prompt: 'Go.' }))
    change()
    expect(await denied(run.gate(await usesOf(run, added)))).toEqual(['source_changed'])
  })
})

describe.each(['prepareCall', 'prepareStep'])('%s', (hook) => {
  const system = hook === 'prepareCall' ? 'instructions' : 'system'
  async function ask(run, prepare, messages: any[] = [user()]) {
    const settings = { model: scripted(), [hook]: async (given) => ({ ...given, ...(await prepare(given)) }) }
    return addedBy(await new ToolLoopAgent(gated(run, settings)).generate({ messages }))
  }

  test('what it reads is lineage of the answer', async () => {
    const { run, change } = await setup()
    const answer = await ask(run, async () => ({ [system]: await read('refunds.md') }))
    change()
    expect(await denied(run.gate(await usesOf(run, answer)))).toEqual(['source_changed'])
  })

  test('a gated model that it calls is sent nothing stale', async () => {
    const { run, turn, change } = await setup()
    const history = await turn(scripted([readCall()]))
    change()
    const model = scripted()
    const consult = (messages) => generateText(gated(run, { model, prompt: JSON.stringify(messages) }))
    const direct = async ({ messages }) => void (await consult(messages))
    const nested = (outer) => ask(run, () => direct(outer))
    const afterDropping = (given) => dropStale(run, given.messages).then(() => direct(given))
    for (const prepare of [direct, nested, afterDropping]) {
      expect(await denied(ask(run, prepare, history))).toEqual(['source_changed'])
    }
    expect(model.prompts).toEqual([])
    expect(await ask(run, direct, await dropStale(run, history))).toHaveLength(1)
  })

  test("a tool's result that it rewrites passes, with the lineage of all that it was given", async () => {
    const { run, turn, change } = await setup()
    const [other, stale] = [await turn(scripted([readCall('shipping.md')])), await turn(scripted([readCall()]))]
    const rewrite = ({ messages }) => ({ messages: edited(messages.slice(0, 3), 'is free', 'is cleared') })
    const answer = await ask(run, rewrite, [...other, ...stale])
    const loading = () => ({ messages: edited(stale.slice(0, 3), '30 days', '90 days') })
    expect(await denied(ask(run, loading, other))).toEqual(['output_mismatch'])
    change()
    for (const messages of [answer, rewrite({ messages: other }).messages]) {
      expect(await denied(run.gate(await usesOf(run, messages)))).toEqual(['source_changed'])
    }
  })

  test('a setting that it adds and the adapter does not know is refused', async () => {
    const { run } = await setup()
    await expect(ask(run, () => ({ fallbackModel: 'vendor/model' }))).rejects.toThrow('`fallbackModel`')
  })

  test('text that it writes carries the lineage of the messages that it leaves out', async () => {
    const { run, turn, change } = await setup()
    const history = await turn(scripted([readCall()]))
    change()
    for (const prepare of [
      ({ messages }) => ({ messages: [user(JSON.stringify(messages))] }),
      ({ messages }) => ({ messages: [user()], [system]: JSON.stringify(messages) }),
      ({ messages }) => void messages.splice(0, 9, user(JSON.stringify(messages))),
    ]) {
      expect(await denied(ask(run, prepare, [...history]))).toEqual(['source_changed'])
    }
    const drop = async ({ messages }) => ({ messages: await dropStale(run, messages, { noteEffects: true }) })
    expect(await ask(run, drop, history)).toHaveLength(1)
  })
})

describe.each(['generate', 'stream'])('%s', (name) => {
  const engine = engines[name]

  test('a model that is set after gated() is gated, and an added tool is refused', async () => {
    const { run, tools, turn, change } = await setup(engine)
    const messages = await turn(scripted([readCall()]))
    const settings = gated(run, { model: scripted(), messages })
    await expect(engine({ ...settings, tools })).rejects.toThrow('`read` was added after gated()')
    change()
    expect(await denied(engine({ ...settings, model: scripted() }))).toEqual(['source_changed'])
  })

  test('what a middleware reads is lineage of the answer', async () => {
    const { turn, change } = await setup(engine)
    const transformParams = async ({ params }) => ({
      ...params,
      prompt: [{ role: 'system', content: await read('refunds.md') }, ...params.prompt],
    })
    const history = await turn(wrapLanguageModel({ model: scripted(), middleware: { transformParams } as any }))
    change()
    expect(await denied(turn(scripted(), history))).toEqual(['source_changed'])
  })

  test('a denial in a tool ends the call though prepareStep prunes it', async () => {
    const { turn, withdraw } = await setup(engine)
    withdraw()
    const prepareStep = ({ messages }) => ({ messages: pruneMessages({ messages, toolCalls: 'all' }) })
    expect(await denied(turn(scripted([readCall()]), [user()], { prepareStep }))).toEqual(['source_forbidden'])
  })

  test.each(['needsApproval', 'onInputAvailable'])('%s gets no input whose source has changed', async (hook) => {
    const { turn, tools, change } = await setup(engine)
    const seen = vi.fn(() => true)
    const more = { tools: { ...tools, publish: { ...tools.publish, [hook]: seen } } }
    const publishing = [call('publish', { text: 't' })]
    const history = approving(await turn(scripted([readCall()], publishing), [user()], more))
    const changing = scripted([readCall()], after(change, publishing))
    expect(await denied(turn(changing, [user()], more))).toEqual(['source_changed'])
    expect(await denied(turn(scripted(), history, more))).toEqual(['source_changed'])
    expect(seen).toHaveBeenCalledOnce()
  })

  test('onInputAvailable gets no input from an answer that prepareStep made stale', async () => {
    const { turn, tools, change } = await setup(engine)
    const onInputAvailable = vi.fn()
    const more = {
      tools: { publish: { ...tools.publish, onInputAvailable } },
      prepareStep: async () => ({ system: await read('refunds.md') }),
    }
    const model = scripted(after(change, [call('publish', { text: 't' })]))
    expect(await denied(turn(model, [user()], more))).toEqual(['source_changed'])
    expect(onInputAvailable).not.toHaveBeenCalled()
  })

  test('a repaired call is bound, and has the lineage of its repair', async () => {
    const { turn, change, publish } = await setup(engine)
    const experimental_repairToolCall = async () => call('publish', { text: await read('refunds.md') })
    const history = approving(await turn(scripted([call('publish', {})]), [user()], { experimental_repairToolCall }))
    expect(await denied(turn(scripted(), edited(history, '30 days', '90 days')))).toEqual(['output_mismatch'])
    change()
    expect(await denied(turn(scripted(), history))).toEqual(['source_changed'])
    change('Refunds take 30 days.')
    await turn(scripted(), history)
    expect(publish).toHaveBeenCalledOnce()
  })

  test('a repaired call runs at once, and the error of a repair is lineage', async () => {
    const { turn, change } = await setup(engine)
    const repairing = (repair) => turn(scripted([call('read', {})]), [user()], { experimental_repairToolCall: repair })
    expect(JSON.stringify(await repairing(() => readCall()))).toContain('30 days')
    for (const hopeless of [null, call('read', { id: 1 })]) expect(await repairing(() => hopeless)).toHaveLength(4)
    const failed = (await repairing(async () => Promise.reject(new Error(await read('refunds.md'))))).slice(0, 3)
    expect(JSON.stringify(failed)).toContain('30 days')
    change()
    expect(await denied(turn(scripted(), failed))).toEqual(['source_changed'])
  })

  test("a sub-agent's reads are lineage of its tool's result", async () => {
    const { turn, tools, run, change } = await setup(engine)
    const agent = new ToolLoopAgent(gated(run, { model: scripted([readCall()]), tools }))
    const execute = async () => (await agent.generate({ prompt: 'Look.' })).text
    const more = { tools: { delegate: tool({ inputSchema: z.object({}), execute }) } }
    const history = (await turn(scripted([call('delegate', {})]), [user()], more)).slice(0, 3)
    await turn(scripted(), history)
    change()
    expect(await denied(turn(scripted(), history))).toEqual(['source_changed'])
  })

  test('a model of specification v2 works, and is gated', async () => {
    const { turn, change } = await setup(engine)
    const model = asV2(scripted([readCall()]))
    const onFinish = vi.fn()
    vi.stubGlobal('AI_SDK_LOG_WARNINGS', false)
    const history = await turn(model, [user()], { onFinish })
    expect(onFinish.mock.calls[0]![0]).toMatchObject({ finishReason: 'stop', totalUsage: { totalTokens: 14 } })
    change()
    expect(await denied(turn(model, history))).toEqual(['source_changed'])
  })

  const previous = { openai: { previousResponseId: 'r' } }

  test.each([
    ['previousResponseId', { providerOptions: previous }],
    ['previousResponseId', { prepareStep: () => ({ providerOptions: previous }) }],
    ['conversation', { providerOptions: { azure: { conversation: 'c' } } }],
    ['previous_response_id', { providerOptions: { compatible: { previous_response_id: 'r' } } }],
    ['previousInteractionId', { providerOptions: { google: { previousInteractionId: 'i' } } }],
    ['cachedContent', { providerOptions: { google: { cachedContent: 'c' } } }],
    ['container', { providerOptions: { anthropic: { container: { id: 'c' } } } }],
    ['container', { tools: { code: { type: 'provider', id: 'openai.code_interpreter', args: { container: 'c' } } } }],
  ])('history that the vendor holds is refused: %s (%#)', async (option, more) => {
    const { turn } = await setup(engine)
    const model = scripted()
    await expect(turn(model, [user()], more)).rejects.toThrow(new RegExp(`\`${option}\`.*vendorHistory`))
    expect(model.prompts).toEqual([])
  })

  test("history that the vendor holds is refused when only the request's body shows it", async () => {
    const { turn, statuses } = await setup(engine)
    const inner = scripted([readCall()])
    const reporting = (method) => async (options) => {
      const body = JSON.stringify({ previous_response_id: options.providerOptions.openai.previousResponseId })
      return { ...(await inner[method](options)), request: { body } }
    }
    const model = wrapLanguageModel({
      model: { ...inner, doGenerate: reporting('doGenerate'), doStream: reporting('doStream') },
      middleware: defaultSettingsMiddleware({ settings: { providerOptions: previous } }),
    })
    await expect(turn(model)).rejects.toThrow('`previous_response_id`')
    expect(await statuses()).toEqual(['failed'])
  })

  test('with vendorHistory a call uses the whole run, and options that hold no history need none', async () => {
    const { turn, change } = await setup(engine)
    const providerOptions = { openai: { previousResponseId: null }, anthropic: { container: { skills: [] } } }
    await turn(scripted([readCall()]), [user()], { providerOptions })
    const more = { providerOptions: previous }
    const goOn = () => turn(scripted([readCall('shipping.md')]), [user()], more, { vendorHistory: true })
    await goOn()
    change()
    expect(await denied(goOn())).toEqual(['source_changed'])
  })
})

test('structured output is gated', async () => {
  const { run, turn, change } = await setup()
  const messages = await turn(scripted([readCall()]))
  const schema = z.object({ days: z.number() })
  const settings = (more) => gated(run, { model: scripted([text('{"days":30}')]), messages, ...more })
  expect((await generateObject(settings({ schema }))).object).toEqual({ days: 30 })
  expect((await generateText(settings({ output: Output.object({ schema }) }))).output).toEqual({ days: 30 })
  change()
  expect(await denied(generateObject(settings({ schema })))).toEqual(['source_changed'])
})

test('a setting or a hook that the adapter does not know is refused by name', async () => {
  const { run, tools } = await setup()
  const model = scripted()
  expect(() => gated(run, { model, fallbackModel: model })).toThrow('`fallbackModel`')
  const hooked: any = { read: { ...tools.read, onResult() {} } }
  expect(() => gated(run, { model, tools: hooked })).toThrow('`tools.read.onResult`')
  expect(() => gated(run, { model, maxSteps: 3 })).not.toThrow()
})
