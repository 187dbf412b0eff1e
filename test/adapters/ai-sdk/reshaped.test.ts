import { extractReasoningMiddleware, pruneMessages, smoothStream, stepCountIs, streamText, wrapLanguageModel } from 'ai'
import { describe, expect, test } from 'vitest'
import { dropStale, gated } from '../../../src/adapters/ai-sdk/index.js'
import { hashValue } from '../../../src/client/hash.js'
import { denied } from '../support/desk.js'
import { call, chunksOf, engines, readCall, scripted, text, throughUi, user } from './models.js'
import { edited, setup } from './support.js'

const thinking = (text: string, providerMetadata?: object) => ({ type: 'reasoning', text, providerMetadata })
const busy = () =>
  scripted(
    [thinking('Hm.'), text('Looking.'), readCall(), call('shaped', { id: 'shipping.md' }, 'call_1')],
    [text('A month.'), thinking('Or so.')],
  )

const prunings: any[] = [
  { toolCalls: 'all' },
  { toolCalls: 'before-last-message', reasoning: 'before-last-message' },
  { toolCalls: 'before-last-2-messages', reasoning: 'all' },
  { toolCalls: [{ type: 'all', tools: ['shaped'] }] },
  { toolCalls: [{ type: 'all', tools: ['read'] }], reasoning: 'all', emptyMessages: 'keep' },
]

describe.each(['generate', 'stream', 'ui'])('%s', (name) => {
  const ui = (settings) => throughUi(streamText({ ...settings, onError() {} }), settings.tools)
  const engine = engines[name] ?? ui

  test('a pruned history passes, keeps its lineage, and still may not be edited', async () => {
    const { turn, change, run } = await setup(engine)
    const whole = await turn(busy(), [user()], { experimental_transform: smoothStream({ delayInMs: null }) })
    const histories = prunings.map((options) => pruneMessages({ messages: whole, ...options }))
    for (const history of histories) {
      expect(await dropStale(run, history)).toEqual(history)
      expect(JSON.stringify(await dropStale(run, edited(history, 'Looking.', 'Found.')))).not.toContain('Found.')
    }
    change()
    for (const history of histories) expect(JSON.stringify(await dropStale(run, history))).not.toMatch(/month|30 days/)
  })

  test('reasoning with no text has lineage', async () => {
    const { turn, change, run } = await setup(engine)
    const last = (await turn(scripted([readCall()], [thinking('', { vendor: { encrypted: 'x' } })]))).slice(-1)
    expect(await dropStale(run, last)).toEqual(last)
    change()
    expect(await dropStale(run, last)).toEqual([])
  })

  test('extracted reasoning passes, also if the middleware is put around the gated model', async () => {
    const { run } = await setup(engine)
    const middleware = extractReasoningMiddleware({ tagName: 't' })
    const settings = gated(run, { model: scripted([text('<t>Hm.</t>So.')]), prompt: 'Go.' })
    const messages = await engine({ ...settings, model: wrapLanguageModel({ model: settings.model, middleware }) })
    expect(messages[0].content.map(({ type }) => type).sort()).toEqual(['reasoning', 'text'])
    expect(await dropStale(run, messages)).toEqual(messages)
  })

  test('invalid and inactive calls, and what the vendor ran, pass unless they are edited', async () => {
    const { turn, run } = await setup(engine)
    const byVendor = { providerExecuted: true, dynamic: true }
    const model = scripted([
      readCall('inactive.md'),
      call('quote', { id: ['invalid'] }, 'call_1'),
      { ...call('quote', {}, 'call_2'), input: '{' },
      { ...call('search', {}, 'call_3'), ...byVendor },
      { type: 'tool-result', toolCallId: 'call_3', toolName: 'search', result: { hit: 'found' }, ...byVendor },
    ])
    const history = await turn(model, [user()], { activeTools: ['quote'] })
    expect(await dropStale(run, history)).toEqual(history)
    for (const word of ['inactive.md', '"invalid"', 'found']) {
      const changed = edited(history, word, word.toUpperCase())
      expect(await dropStale(run, changed)).toEqual([history[0], history.at(-1)])
    }
  })
})

test('a result that convertToModelMessages omits passes', async () => {
  const { run, turn } = await setup()
  const history = await turn(scripted([readCall()]))
  const omitted = edited(
    history,
    'Refunds take 30 days.',
    'Tool output omitted because the tool is no longer available.',
  )
  expect(await dropStale(run, omitted)).toEqual(omitted)
})

test('streamed text that the vendor never ends is stamped', async () => {
  const { run } = await setup()
  const finish = { type: 'finish', finishReason: { unified: 'stop' }, usage: { inputTokens: {}, outputTokens: {} } }
  const stream = (ReadableStream as any).from([...chunksOf(text('So.')).slice(0, -1), finish])
  const messages = await engines.stream(
    gated(run, { model: { ...scripted(), doStream: () => ({ stream }) }, prompt: 'Go.' }),
  )
  expect(await dropStale(run, messages)).toHaveLength(1)
})

test('an answer keeps its lineage when it is moved into a user message', async () => {
  const { turn, change } = await setup()
  const moved = [{ ...(await turn(scripted([readCall()]))).at(-1), role: 'user' }]
  await turn(scripted(), moved)
  change()
  expect(await denied(turn(scripted(), moved))).toEqual(['source_changed'])
})

test("a tool's error does not pass in another run", async () => {
  const { turn, client } = await setup()
  const messages = (await turn(scripted([call('quote', { id: 'refunds.md' })]))).slice(0, 3)
  const bobs = await client.run({ actor: 'bob' })
  const settings = gated(bobs, { model: scripted(), messages, stopWhen: stepCountIs(1) })
  expect(await denied(engines.generate(settings))).toEqual(['provenance_unknown'])
})

test('a history with the stamps of version 0.1 passes unless it is edited or stale', async () => {
  const { run, turn, change } = await setup()
  const digests = [['history'], ['text', 'A month.'], ['invalid-call', 'c'], ['tool-result', 'c']].map(hashValue)
  const { step } = await run.step('model', { uses: [] }, async (step) => {
    await step.read({ provider: 'docs', id: 'refunds.md' })
    return digests.toSorted()
  })
  const providerOptions = { sourceRecheck: { step, parts: digests } }
  const search = { toolCallId: 'c', toolName: 'search', providerExecuted: true, providerOptions }
  const content = [
    { type: 'reasoning', text: '', providerOptions: { vendor: { encrypted: 'x' } } },
    { type: 'tool-call', input: {}, ...search },
    { type: 'tool-result', output: { type: 'json', value: 1 }, ...search },
    { ...text('A month.'), providerOptions },
  ]
  const history = [user(), { role: 'assistant', content }, user()]
  await turn(scripted(), history)
  expect(await denied(turn(scripted(), edited(history, 'month', 'year')))).toEqual(['output_mismatch'])
  change()
  expect(await denied(turn(scripted(), history))).toEqual(['source_changed'])
})
