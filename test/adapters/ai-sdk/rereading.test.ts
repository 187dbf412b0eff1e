import { generateText, ToolLoopAgent, tool } from 'ai'
import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { dropStale, gated, usesOf } from '../../../src/adapters/ai-sdk/index.js'
import { newFolder, REREAD, reading, testChangingSources, testTools } from '../support/changing-sources.js'
import { denied } from '../support/desk.js'
import { call, engines, isSdk7, readCall, scripted, text, user } from './models.js'
import { approving, setup } from './support.js'

describe('generateText', () => testChangingSources('generateText'))
describe('streamText', () => testTools('streamText'))

/** A chat whose first answer read the old policy, and whose second caught up on the new one. */
async function caughtUp(engine = engines.generate) {
  const desk = await setup(engine)
  const first = await desk.turn(scripted([readCall()]), [user()], {}, REREAD)
  desk.change()
  const history = [...(await desk.turn(scripted(), [...first, user()], {}, REREAD)), user()]
  return { ...desk, history }
}

test('an answer that reread does not stand for its history where that is not reread', async () => {
  const { run, turn, history } = await caughtUp()
  await run.gate(await usesOf(run, history.slice(-2)))
  expect(await denied(run.gate(await usesOf(run, history, REREAD)))).toEqual(['source_changed'])
  expect(await denied(turn(scripted(), history))).toEqual(['source_changed'])
})

test('the note comes before the question, and is no part of the answer', async () => {
  const { turn, history } = await caughtUp()
  const model = scripted()
  const after = await turn(model, history, {}, REREAD)
  const [note, question] = model.prompts[0].slice(-2)
  expect(note).toMatchObject({ role: 'user', content: [{ text: expect.stringContaining('Refunds take 7 days.') }] })
  expect(question.content).toMatchObject([{ text: 'Go on.' }])
  expect(JSON.stringify(after)).not.toContain('7 days')
})

test("a step in a model's middleware sees the old prompt, so it is denied", async () => {
  const { run, turn, history } = await caughtUp()
  const model = scripted()
  const log = vi.fn()
  const doGenerate = (params) => run.step('log', { uses: [] }, log).then(() => model.doGenerate(params))
  expect(await denied(turn({ ...model, doGenerate }, history, {}, REREAD))).toEqual(['source_changed'])
  expect(log).not.toHaveBeenCalled()
})

test("a hook's own model is denied the old messages, unless it rereads too", async () => {
  const { run, turn, history } = await caughtUp()
  const summariser = scripted()
  const summing = (options: object) => ({
    async prepareStep({ messages }) {
      const summary = await generateText(gated(run, { model: summariser, prompt: JSON.stringify(messages) }, options))
      return { messages: [user(summary.text)] }
    },
  })
  expect(await denied(turn(scripted(), history, summing({}), REREAD))).toEqual(['source_changed'])
  await turn(scripted(), history, summing(REREAD), REREAD)
  expect(JSON.stringify(summariser.prompts)).toContain('7 days')
})

test('a context that a hook made of the old messages denies the tools, and instructions do not', async () => {
  const { run, tools, history } = await caughtUp()
  const ask = (key: string) => {
    const prepareCall = (given) => ({
      ...given,
      [key]: key === 'instructions' ? 'Be brief.' : { seen: given.messages },
    })
    const agent = new ToolLoopAgent(gated(run, { model: scripted([readCall()]), tools, prepareCall }, REREAD))
    return agent.generate({ messages: history })
  }
  expect((await ask('instructions')).text).toBe('Done.')
  expect(await denied(ask(isSdk7 ? 'runtimeContext' : 'experimental_context'))).toEqual(['source_changed'])
})

test('a hook that writes instructions adds no more rows to a late turn than to an early one', async () => {
  const folder = await newFolder({ a: 'Old.' })
  const settings = { prepareStep: () => ({ system: 'Be brief.' }) }
  const chat = folder.chat('generateText', { settings })
  await chat.say(reading('a'))
  folder.put('a', 'New.')
  const added: number[] = []
  for (let turn = 0; turn < 4; turn++) {
    const before = folder.edges()
    await chat.say()
    added.push(folder.edges() - before)
  }
  expect(new Set(added).size).toBe(1)
})

test('a hook may shorten an outdated result', async () => {
  const { turn, history } = await caughtUp()
  const short = (part) => ({ ...part, output: { type: 'text', value: '30 days' } })
  const shorten = (message) => (message.role === 'tool' ? { ...message, content: message.content.map(short) } : message)
  const model = scripted()
  await turn(model, history, { prepareStep: ({ messages }) => ({ messages: messages.map(shorten) }) }, REREAD)
  expect(JSON.stringify(model.prompts)).toMatch(/"30 days".*7 days/)
})

test.each(Object.entries(engines))("in %s a tool's hooks run, and get no messages", async (_, engine) => {
  const { turn, history } = await caughtUp(engine)
  const seen: unknown[] = []
  const watch = (...args) => void seen.push(args.at(-1).messages)
  const hooks = { needsApproval: (...args) => !!watch(...args), onInputAvailable: watch, execute: watch }
  const repair = async (options) => watch(options) ?? call('send', { text: 'mended' })
  const tools = { send: tool({ inputSchema: z.object({ text: z.string() }), ...hooks }) }
  await turn(scripted([call('send', {})]), history, { tools, experimental_repairToolCall: repair }, REREAD)
  expect(seen).toEqual([[], [], [], []])
})

test('an approval counts while nothing changes, and is asked again after a change', async () => {
  const { run, turn, history, publish, change } = await caughtUp()
  const asked = approving(await turn(scripted([call('publish', { text: 't' })]), history, {}, REREAD))
  change('Refunds take 9 days.')
  expect(await dropStale(run, asked, REREAD)).toEqual(history)
  expect(await denied(turn(scripted(), asked, {}, REREAD))).toEqual(['source_changed'])
  expect(publish).not.toHaveBeenCalled()
  change()
  await turn(scripted(), asked, {}, REREAD)
  expect(publish).toHaveBeenCalledOnce()
})

test("with the vendor's history a call rereads all that the run has read", async () => {
  const { turn, history } = await caughtUp()
  const model = scripted([text('Fine.')])
  await turn(model, history.slice(-1), {}, { ...REREAD, vendorHistory: true })
  await turn(model, history, {}, { ...REREAD, vendorHistory: true })
  for (const prompt of model.prompts) expect(JSON.stringify(prompt)).toContain('7 days')
})

test.each([{ onChange: 'reRead' }, { maxRereadBytes: -1 }, { maxRereadBytes: '1' }])(
  '%o is refused',
  async (options) => {
    const { run } = await setup()
    expect(() => gated(run, { model: scripted() }, options as any)).toThrow(Object.keys(options)[0])
    await expect(dropStale(run, [], options as any)).rejects.toThrow(TypeError)
  },
)
