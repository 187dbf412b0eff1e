// What is new in AI SDK 7. Only the project "ai-7" runs this file.
import * as ai from 'ai'
import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { dropStale, gated, usesOf } from '../../../src/adapters/ai-sdk/index.js'
import { denied, example, NEW_REPLY, newDesk } from '../support/desk.js'
import { addedBy, call, chunksOf, engines, file, isSdk7, readCall, scripted, text, throughUi, user } from './models.js'
import { after, approving, edited, read, setup, withAi } from './support.js'

const sdk: any = ai
const publishing = [call('publish', { text: 't' })]

test('these tests run on version 7', () => {
  expect([isSdk7, typeof sdk.isStepCount]).toEqual([true, 'function'])
})

describe.each(['generate', 'stream'])('%s', (name) => {
  const engine = engines[name]

  test.each(['all tools', 'one tool'])('toolApproval for %s gets no input whose source has changed', async (scope) => {
    const { turn, change, publish } = await setup(engine)
    const seen = vi.fn(() => 'user-approval')
    const forAll = ({ toolCall }) => (toolCall.toolName === 'publish' ? seen() : undefined)
    const more = { toolApproval: scope === 'all tools' ? forAll : { publish: seen, read: 'approved' } }
    const history = approving(await turn(scripted([readCall()], publishing), [user()], more))
    const changing = scripted([readCall()], after(change, publishing))
    expect(await denied(turn(changing, [user()], more))).toEqual(['source_changed'])
    expect(await denied(turn(scripted(), history, more))).toEqual(['source_changed'])
    expect(seen).toHaveBeenCalledOnce()
    change('Refunds take 30 days.')
    await turn(scripted(), history, more)
    expect(publish).toHaveBeenCalledOnce()
  })

  test.each(['approved', 'denied'])('a call that a policy has %s raises no false alarm', async (status) => {
    const { turn, run, publish } = await setup(engine)
    const history = await turn(scripted(publishing), [user()], { toolApproval: { publish: status } })
    expect(await dropStale(run, history)).toEqual(history)
    expect(publish).toHaveBeenCalledTimes(status === 'approved' ? 1 : 0)
  })

  test('what repairToolCall reads is lineage of its call', async () => {
    const { turn, change } = await setup(engine)
    const repairToolCall = async () => call('publish', { text: await read('refunds.md') })
    const history = approving(await turn(scripted([call('publish', {})]), [user()], { repairToolCall }))
    change()
    expect(await denied(turn(scripted(), history))).toEqual(['source_changed'])
  })

  test('a refined input is the one that is bound', async () => {
    const { turn, publish } = await setup(engine)
    const more = { experimental_refineToolInput: { publish: ({ text }) => ({ text: text.trim() }) } }
    const history = approving(await turn(scripted([call('publish', { text: ' shown ' })]), [user()], more))
    expect(await denied(turn(scripted(), edited(history, '"shown"', '"other"'), more))).toEqual(['output_mismatch'])
    await turn(scripted(), history, more)
    expect(publish).toHaveBeenCalledExactlyOnceWith({ text: 'shown' }, expect.anything())
  })

  test.each([
    ['instructions', (policy) => ({ instructions: policy })],
    ['messages', (policy) => ({ messages: [user(policy)] })],
    ['toolsContext', (policy) => ({ toolsContext: { read: { policy } } })],
  ])('the %s that prepareStep wrote keep their lineage in later rounds', async (_name, written) => {
    const { turn, change } = await setup(engine)
    async function prepareStep({ stepNumber, messages }) {
      if (stepNumber === 0) return written(await read('refunds.md'))
      change()
      return { messages: messages.slice(0, 1) }
    }
    const model = scripted([readCall('shipping.md')])
    expect(await denied(turn(model, [user()], { prepareStep }))).toEqual(['source_changed'])
    expect(model.prompts).toHaveLength(1)
  })

  test('what prepareStep writes carries the lineage of messages that an earlier round left out', async () => {
    const { turn, change } = await setup(engine)
    const history = [...(await turn(scripted([readCall()]))), user()]
    change()
    const prepareStep = ({ stepNumber, initialMessages }) =>
      stepNumber === 0 ? { messages: [user()] } : { instructions: JSON.stringify(initialMessages) }
    const model = scripted([readCall('shipping.md')])
    expect(await denied(turn(model, history, { prepareStep }))).toEqual(['source_changed'])
    expect(model.prompts).toHaveLength(1)
  })

  test('dropStale in prepareStep repairs a call that is under way', async () => {
    const { turn, run, change } = await setup(engine)
    async function prepareStep({ stepNumber, messages }) {
      if (stepNumber === 2) change()
      return { messages: await dropStale(run, messages) }
    }
    const model = scripted([readCall()], [readCall('shipping.md')], [readCall()])
    await turn(model, [user()], { prepareStep })
    expect(JSON.stringify(model.prompts.slice(2))).not.toContain('30 days')
    expect(model.prompts).toHaveLength(4)
  })

  test('mapToolResults passes in prepareStep, and is an edit anywhere else', async () => {
    const { turn } = await setup(engine)
    const clear = (messages) => sdk.mapToolResults(messages, () => ({ type: 'text', value: 'Cleared.' }))
    const history = await turn(scripted([readCall()]))
    expect(await denied(turn(scripted(), clear(history)))).toEqual(['output_mismatch'])
    const model = scripted([readCall()], [readCall()])
    await turn(model, history, { prepareStep: ({ messages }) => ({ messages: clear(messages) }) })
    expect(JSON.stringify(model.prompts)).not.toContain('30 days')
  })

  test('a summary message needs lineage: that of a hook, or of the parts of an answer', async () => {
    const { turn, run, change } = await setup(engine)
    const history = await turn(scripted([readCall()]))
    const typed = [sdk.createSummaryMessage('A month.')]
    expect(await denied(turn(scripted(), typed))).toEqual(['provenance_unknown'])
    expect(await dropStale(run, typed)).toEqual([])
    const stamped = [sdk.createSummaryMessage(history.at(-1).content)]
    const prepareStep = () => ({ messages: [sdk.createSummaryMessage('Thirty days.')] })
    const ways = [
      () => turn(scripted(), stamped),
      () => turn(scripted([readCall('shipping.md')]), history, { prepareStep }),
    ]
    for (const way of ways) await way()
    change()
    for (const way of ways) expect(await denied(way())).toEqual(['source_changed'])
  })

  test('a model of specification v3 works, and is gated', async () => {
    const { turn, change } = await setup(engine)
    const drawing = { type: 'file', mediaType: 'image/png', data: 'AQI=' }
    const model = { ...scripted([readCall()], [drawing]), specificationVersion: 'v3' }
    const history = await turn(model, [...(await turn(model)), user()])
    change()
    expect(await denied(turn(model, history))).toEqual(['source_changed'])
  })

  test('a steering message that interrupts the model is typed text, and the redone call is gated', async () => {
    const { turn, run, change } = await setup(engine)
    function steered(effect: () => void) {
      const experimental_steering = sdk.experimental_createSteering()
      const model = scripted([readCall()], (_prompt, { abortSignal }) => {
        effect()
        experimental_steering.steer('Be brief.', { interrupt: true })
        throw abortSignal.reason
      })
      return turn(model, [user()], { experimental_steering })
    }
    const history = await steered(() => {})
    expect(await dropStale(run, history)).toEqual(history)
    expect(await denied(steered(change))).toEqual(['source_changed'])
  })
})

describe.each(['generate', 'stream', 'ui'])('%s', (name) => {
  const engine = engines[name] ?? ((settings) => throughUi(sdk.streamText(settings), settings.tools))
  const providerMetadata = { vendor: { encrypted: 'x' } }
  const linked = { ...file(''), data: { type: 'url', url: new URL('https://files.invalid/a.png') } }
  const experimental_download = async (wanted) => wanted.map(() => ({ data: Uint8Array.of(1, 2) }))

  test.each([
    ['a custom part', { type: 'custom', kind: 'vendor.compaction', providerMetadata }],
    ['a reasoning file', { ...file('AQI='), type: 'reasoning-file' }],
    ['a file', file(Uint8Array.of(1, 2))],
    ['a file that the SDK downloads', linked],
    ['empty text with metadata', { ...text(''), providerMetadata }],
  ])('%s has lineage', async (_name, part) => {
    const { turn, run, change } = await setup(engine)
    const last = (await turn(scripted([readCall()], [part]), [user()], { experimental_download })).slice(-1)
    expect(last).toMatchObject([{ content: [{ type: part.type }] }])
    await turn(scripted(), [user(), ...last, user()])
    change()
    expect(await denied(run.gate(await usesOf(run, last)))).toEqual(['source_changed'])
  })
})

test('an edited file is denied', async () => {
  const { turn } = await setup()
  const history = await turn(scripted([file('AQI=')]))
  const longer = await turn(scripted([{ ...file('AQM='), type: 'reasoning-file' }]), history)
  for (const data of ['AQI=', 'AQM=']) {
    expect(await denied(turn(scripted(), edited(longer, `"${data}"`, '"AAA="')))).toEqual(['output_mismatch'])
  }
})

test('generateObject takes no summary message without lineage', async () => {
  const { run } = await setup()
  const settings = { model: scripted(), schema: z.object({}), messages: [sdk.createSummaryMessage('A month.')] }
  expect(await denied(sdk.generateObject(gated(run, settings)))).toEqual(['provenance_unknown'])
})

test('a streamed text keeps its citations', async () => {
  const { run } = await setup()
  const citations = [{ sourceId: 's' }]
  const inner = scripted()
  const citing = new TransformStream({
    transform: (chunk, out) => out.enqueue(chunk.type === 'text-end' ? { ...chunk, citations } : chunk),
  })
  const doStream = async (options) => ({ stream: (await inner.doStream(options)).stream.pipeThrough(citing) })
  const result = sdk.streamText(gated(run, { model: { ...inner, doStream }, prompt: 'Go.' }))
  expect(await result.content).toMatchObject([{ text: 'Done.', citations }])
})

test('a stream that is tried again passes the gate again', async () => {
  const { turn, run, change } = await setup(engines.stream)
  const history = [...(await turn(scripted([readCall()]))), user()]
  function retried(effect: () => void) {
    const model = scripted()
    const error = { message: 'Busy.', statusCode: 529, isRetryable: true }
    const stream = (ReadableStream as any).from([...chunksOf(text('Half')), { type: 'error', error }])
    const doStream = vi.fn(model.doStream).mockImplementationOnce(after(effect, { stream }))
    return turn({ ...model, doStream }, history, { streamRetries: 1 })
  }
  const recovered = await retried(() => {})
  expect(await dropStale(run, recovered)).toEqual(recovered)
  expect(await denied(retried(change))).toEqual(['source_changed'])
})

test('experimental_streamTextLowMemory is gated', async () => {
  const { run, turn, change } = await setup()
  const messages = [...(await turn(scripted([readCall()]))), user()]
  change()
  const model = scripted()
  const onError = vi.fn()
  for await (const _ of sdk.experimental_streamTextLowMemory(gated(run, { model, messages, onError })).textStream);
  expect(onError.mock.calls[0]![0].error.code).toBe('denied')
  expect(model.prompts).toEqual([])
})

test("an agent's callbacks, contexts and sandbox reach their users", async () => {
  const { run } = await setup()
  const execute = vi.fn(() => 'ok')
  const tools = { look: sdk.tool({ inputSchema: z.object({}), contextSchema: z.object({ n: z.number() }), execute }) }
  const [onStart, onEnd, experimental_sandbox] = [vi.fn(), vi.fn(), {}]
  const settings = { model: scripted([call('look', {})]), tools, toolsContext: { look: { n: 1 } }, onStart, onEnd }
  const agent = new sdk.ToolLoopAgent(gated(run, { ...settings, id: 'a', runtimeContext: {}, reasoning: 'low' }))
  expect(await addedBy(await agent.generate({ prompt: 'Go.', experimental_sandbox }))).toHaveLength(3)
  expect(execute).toHaveBeenCalledWith({}, expect.objectContaining({ context: { n: 1 }, experimental_sandbox }))
  for (const callback of [onStart, onEnd]) expect(callback).toHaveBeenCalledOnce()
})

test("tools that the SDK or another tool would run, and models that don't write, are refused", async () => {
  const { run, tools } = await setup()
  const model = scripted()
  expect(() => gated(run, { model, tools: { find: sdk.toolSearch() } })).toThrow(/`tools.find`.*activeTools/)
  const experimental_toolCallers = { read: ['code'] }
  expect(() => gated(run, { model, tools, experimental_toolCallers })).toThrow(/`experimental_toolCallers`.*directly/)
  const decider = { specificationVersion: 'v4', doDecide() {} }
  expect(() => gated(run, { model: decider })).toThrow('must be a language model')
})

test('the example is denied after a change, and publishes after its repair', { timeout: 180_000 }, async () => {
  const desk = newDesk()
  const main = (status: number, command: string) =>
    desk.exits(status, process.execPath, withAi('ai-7'), example('ai-sdk/main.mjs'), command)
  await main(0, 'start')
  desk.change()
  expect(await main(3, 'approve')).toEqual(['denied: source_changed refunds.md'])
  expect(await main(0, 'repair')).toEqual(['summarised refunds', `approve? ${NEW_REPLY}`])
  await main(0, 'approve')
  expect(desk.published()).toBe(NEW_REPLY)
})
