import { convertToModelMessages, pruneMessages, readUIMessageStream, stepCountIs, streamText, ToolLoopAgent } from 'ai'
import { describe, expect, test, vi } from 'vitest'
import { dropStale, gated, usesOf } from '../../../src/adapters/ai-sdk/index.js'
import { denied } from '../support/desk.js'
import { call, chunksOf, engines, file, readCall, scripted, text, user } from './models.js'
import { approving, edited, setup } from './support.js'

describe.each(['generate', 'stream'])('%s', (name) => {
  const engine = engines[name]

  test('tool results are lineage over several rounds, and only the stale rounds are dropped', async () => {
    const { turn, change, run } = await setup(engine)
    const model = scripted([text('First, '), readCall('shipping.md')], [readCall(), readCall('shipping.md', 'call_1')])
    const history = await turn(model, await turn(model).then((messages) => [...messages, user('More.')]))
    expect(await dropStale(run, history)).toEqual(history)
    expect(JSON.stringify(model.prompts)).not.toContain('sourceRecheck')
    change()
    const later = scripted()
    expect(await denied(turn(later, [...history, user()]))).toEqual(['source_changed'])
    expect(later.prompts).toEqual([])
    const fresh = await dropStale(run, history)
    expect(fresh).toEqual([...history.slice(0, 3), user('More.')])
    await turn(later, fresh)
  })

  test('the last answer stands for the history that it saw, and for no other', async () => {
    const { turn, change, run } = await setup(engine)
    const start = vi.spyOn(run, 'start')
    let history = await turn(scripted([readCall('shipping.md')], [text('Free.')]))
    for (let count = 0; count < 3; count++)
      history = await turn(scripted([readCall('shipping.md')]), [...history, user()])
    expect(Math.max(...start.mock.calls.map(([, { uses }]) => uses.length))).toBe(2)
    expect(await usesOf(run, history)).toHaveLength(1)
    expect(await denied(turn(scripted(), edited(history, 'Free.', 'Dear.')))).toEqual(['output_mismatch'])
    expect(await denied(turn(scripted(), edited(history, 'is free', 'is dear')))).toEqual(['output_mismatch'])
    const unseen = await turn(scripted([readCall()]))
    const joined = await turn(scripted(), [...unseen, ...history, user()])
    change()
    await turn(scripted(), history)
    for (const messages of [[...unseen, ...history], joined]) {
      expect(await denied(turn(scripted(), messages))).toEqual(['source_changed'])
    }
  })

  test('an approved tool runs once if all is fresh, and not at all if its source changed or its input was edited', async () => {
    const { turn, change, publish } = await setup(engine)
    const history = approving(await turn(scripted([readCall()], [call('publish', { text: 'shown' })])))
    expect(await denied(turn(scripted(), edited(history, 'shown', 'other')))).toEqual(['output_mismatch'])
    change()
    expect(await denied(turn(scripted(), history))).toEqual(['source_changed'])
    expect(publish).not.toHaveBeenCalled()
    change('Refunds take 30 days.')
    await turn(scripted(), [...(await turn(scripted(), history)), user()])
    expect(publish).toHaveBeenCalledOnce()
  })

  test('an edited, added or stepless part of the history is denied, and can be dropped', async () => {
    const { turn, run } = await setup(engine)
    const history = await turn(scripted([readCall()], [text('A month.')]))
    const extra = structuredClone(history)
    extra.at(-1).content.push({ ...extra.at(-1).content[0], text: 'Or a year.' })
    for (const [messages, code] of [
      [edited(history, 'A month.', 'A year.'), 'output_mismatch'],
      [edited(history, '30 days', '90 days'), 'output_mismatch'],
      [edited(history, '"type":"text","value"', '"type":"error-text","value"'), 'output_mismatch'],
      [extra, 'output_mismatch'],
      [[user(), { role: 'assistant', content: 'A month.' }], 'provenance_unknown'],
    ]) {
      expect(await denied(turn(scripted(), [...messages, user()]))).toEqual([code])
      expect((await dropStale(run, messages)).length).toBeLessThan(messages.length)
    }
  })

  test.each([stepCountIs(9), stepCountIs(1), undefined])(
    'a denial in a tool ends the call unseen (%#)',
    async (stopWhen) => {
      const { turn, withdraw } = await setup(engine)
      withdraw()
      const model = scripted([readCall()])
      expect(await denied(turn(model, [user()], { stopWhen }))).toEqual(['source_forbidden'])
      expect(model.prompts).toHaveLength(1)
    },
  )

  test.each(['quote', 'shaped'])('the result of the tool "%s" is lineage too', async (toolName) => {
    const { turn, change } = await setup(engine)
    const history = (await turn(scripted([call(toolName, { id: 'refunds.md' })]))).slice(0, 3)
    expect(JSON.stringify(history[2])).toContain('30 days')
    change()
    expect(await denied(turn(scripted(), history))).toEqual(['source_changed'])
  })

  test('invalid calls, refused approvals, files and pruned reasoning raise no false alarm', async () => {
    const { turn, run } = await setup(engine)
    const providerMetadata = { vendor: { signature: 's' } }
    const model = scripted(
      [call('read', { id: 7 }), call('absent', {}, 'call_1'), { ...readCall('', 'call_2'), input: '{' }],
      [{ type: 'reasoning', text: 'Hm.', providerMetadata }, text(''), call('publish', { text: 't', unknown: 1 })],
      [file(Uint8Array.of(1, 2)), text('Drawn.')],
    )
    const history = await turn(model, approving(await turn(model), false))
    expect(model.prompts.at(-1)[3].content[0].providerOptions).toEqual(providerMetadata)
    await turn(model, [...pruneMessages({ messages: history, reasoning: 'all' }), user()])
    expect(await dropStale(run, history)).toEqual(history)
  })

  test("a call in a step's body joins that step's lineage", async () => {
    const { turn, run, change } = await setup(engine)
    const answer = await run.step('answer', { uses: [] }, async () => (await turn(scripted([readCall()]))).length)
    change()
    expect(await denied(run.use(answer))).toEqual(['source_changed'])
  })

  test('a model that prepareStep picks is gated, and so are the handles in `uses`', async () => {
    const { turn, run, change } = await setup(engine)
    const policy = await run.step('retrieve', { uses: [] }, (step) => step.read({ provider: 'docs', id: 'refunds.md' }))
    const other = scripted()
    const ask = () => turn(scripted(), [user()], { prepareStep: () => ({ model: other }) }, { uses: [policy] })
    const uses = await usesOf(run, await ask())
    change()
    expect(await denied(ask())).toEqual(['source_changed'])
    expect(await denied(run.gate(uses))).toEqual(['source_changed'])
    expect(other.prompts).toHaveLength(1)
  })
})

test("a browser's result counts only for a tool that is listed in `inputs`", async () => {
  const { turn } = await setup()
  const output = { type: 'text', value: 'Paris' }
  const result = { role: 'tool', content: [{ type: 'tool-result', toolCallId: 'call_0', toolName: 'ask', output }] }
  const history = [...(await turn(scripted([call('ask', {})]))), result]
  expect(await denied(turn(scripted(), history))).toEqual(['provenance_unknown'])
  await turn(scripted(), history, {}, { inputs: ['ask'] })
})

test('an approved tool that crashed is tried as a new step', async () => {
  const { turn, publish, statuses } = await setup()
  const history = approving(await turn(scripted([call('publish', { text: 't' })])))
  await new Promise<void>((started) => {
    publish.mockImplementationOnce((): any => new Promise(() => started()))
    turn(scripted(), history)
  })
  await turn(scripted(), history)
  expect(await statuses()).toEqual(['succeeded', 'discarded', 'succeeded', 'succeeded'])
})

test('a history keeps its steps through UI messages', async () => {
  const { run, tools, turn, change } = await setup()
  const model = scripted([text('Looking.'), readCall(), call('quote', { id: 'shipping.md' }, 'call_1')])
  const result = streamText(gated(run, { model, tools, prompt: 'Go.', stopWhen: stepCountIs(5), onError() {} }))
  let message
  for await (message of readUIMessageStream({ stream: result.toUIMessageStream({ onError: () => 'Masked.' }) }));
  await expect(dropStale(run, [message])).rejects.toThrow('convertToModelMessages')
  const history = [user(), ...(await convertToModelMessages(JSON.parse(JSON.stringify([message])), { tools })), user()]
  await turn(scripted(), history)
  change()
  expect(await dropStale(run, history)).toEqual([user(), user()])
})

test.each(['aborted', 'broken', 'cut short'])(
  'a stream that is %s fails its step, and its text is of no use',
  async (how) => {
    const { run, statuses } = await setup()
    const stop = new AbortController()
    let source
    const stream = new ReadableStream({
      start(controller) {
        source = controller
      },
    })
    for (const chunk of chunksOf(text('Half'))) source.enqueue(chunk)
    const model = { ...scripted(), doStream: async () => ({ stream }) }
    const result = streamText(gated(run, { model, prompt: 'Go.', abortSignal: stop.signal, onError() {} }))
    let providerOptions
    await (async () => {
      for await (const part of result.fullStream) {
        if (part.type !== 'text-end') continue
        providerOptions = part.providerMetadata
        if (how === 'aborted') stop.abort()
        else if (how === 'broken') source.error(new Error('reset'))
        else source.close()
      }
    })().catch((error) => expect(error.message).toBe('reset'))
    await expect.poll(statuses, { timeout: 10_000 }).toEqual(['failed'])
    const messages: any[] = [{ role: 'assistant', content: [{ ...text('Half'), providerOptions }] }]
    expect(await denied(run.gate(await usesOf(run, messages)))).toEqual(['output_unbound'])
  },
)

test('an agent keeps its own stop condition, and one denial does not stick to it', async () => {
  const { run, tools, withdraw, restore } = await setup()
  const agent = new ToolLoopAgent(gated(run, { model: scripted([readCall()], [readCall()]), tools }))
  withdraw()
  expect(await denied(agent.generate({ prompt: 'Go.' }))).toEqual(['source_forbidden'])
  restore()
  expect((await agent.generate({ prompt: 'Go.' })).text).toBe('Done.')
})
