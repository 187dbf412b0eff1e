import { tool } from 'ai'
import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { currentStep, dropStale, gated } from '../../../src/adapters/ai-sdk/index.js'
import { denied } from '../support/desk.js'
import { call, engines, readCall, scripted, user } from './models.js'
import { read, setup } from './support.js'

const toolAudience = { mail: ({ to }) => [to] }

describe.each(Object.entries(engines))('%s', (_name, engine) => {
  async function mailing() {
    const world = await setup(engine)
    const sent = vi.fn()
    const inputSchema = z.object({ to: z.string().optional(), attach: z.string().optional() })
    const mail = tool({ inputSchema, execute: async ({ attach }) => sent(attach && (await read(attach))) ?? 'sent' })
    const ask = (model, options: object = { toolAudience }) =>
      world.turn(model, [user()], { tools: { ...world.tools, mail } }, options)
    return { ...world, sent, ask }
  }

  test("a tool's recipient needs the right to all that the model read, and to what the tool reads", async () => {
    const { ask, sent } = await mailing()
    expect(await denied(ask(scripted([readCall()], [call('mail', { to: 'bob' })])))).toEqual(['source_forbidden'])
    expect(await denied(ask(scripted([call('mail', { to: 'bob', attach: 'refunds.md' })])))).toEqual([
      'source_forbidden',
    ])
    expect(JSON.stringify(await ask(scripted([readCall()], [call('mail', {})])))).toContain('must be a list of actors')
    expect(sent).not.toHaveBeenCalled()
    await ask(scripted([readCall()], [call('mail', { to: 'carol' })]))
    await ask(scripted([readCall('shipping.md')], [call('mail', { to: 'bob' })], [readCall()]))
    expect(sent).toHaveBeenCalledTimes(2)
  })

  test("a call's audience binds its model and its tools", async () => {
    const { ask, turn, run } = await mailing()
    const audience = ['bob']
    expect(await denied(ask(scripted([readCall()]), { audience }))).toEqual(['source_forbidden'])
    const history = [...(await turn(scripted([readCall()]))), user()]
    const model = scripted()
    expect(await denied(turn(model, history, {}, { audience }))).toEqual(['source_forbidden'])
    await turn(model, await dropStale(run, history, { audience }), {}, { audience })
    await turn(model, history, {}, { audience, onChange: 'reread' })
    expect(JSON.stringify(model.prompts)).not.toContain('30 days')
    expect(model.prompts).toHaveLength(2)
  })

  test("a hook's search keeps only what the call's audience may see", async () => {
    const { turn } = await mailing()
    async function prepareStep() {
      const sources = ['refunds.md', 'shipping.md'].map((id) => ({ provider: 'docs', id }))
      return { system: (await currentStep().resolve({ sources })).items.map(({ text }) => text).join() }
    }
    const model = scripted()
    await turn(model, [user()], { prepareStep }, { audience: ['bob'] })
    expect(JSON.stringify(model.prompts)).toContain('Shipping is free')
    expect(JSON.stringify(model.prompts)).not.toContain('30 days')
  })
})

test.each([
  [{ toolAudience: { mial: () => [] } }, 'names "mial"'],
  [{ toolAudience: { ask: () => [] } }, 'no tool that runs here'],
  [{ toolAudience: { read: ['bob'] } }, 'must have a function'],
  [{ audience: 'bob' }, 'must be a list'],
])('%j is refused', async (options: any, message) => {
  const { run, tools } = await setup()
  expect(() => gated(run, { model: scripted(), tools, prompt: 'Hi.' }, options)).toThrow(message)
})
