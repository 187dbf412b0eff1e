import { inspect } from 'node:util'
import { APICallError, ToolLoopAgent, tool } from 'ai'
import { describe, expect, test, vi } from 'vitest'
import { z } from 'zod'
import { dropStale, finishedMessages } from '../../../src/adapters/ai-sdk/index.js'
import { denied } from '../support/desk.js'
import { addedBy, call, engines, readCall, scripted, text, user } from './models.js'
import { after, approving, read, setup } from './support.js'

const options = { noteEffects: true } as const
const errorOf = (work: Promise<unknown>) =>
  work.then(
    () => expect.fail('It did not throw.'),
    (error) => error,
  )
const rolesOf = (messages) => messages.map(({ role }) => role)

const agents = {
  async agent({ messages, ...settings }) {
    return addedBy(await new ToolLoopAgent(settings as any).generate({ messages }))
  },
  async streamingAgent({ messages, ...settings }) {
    const result = await new ToolLoopAgent({ ...settings, onError() {} } as any).stream({ messages })
    for await (const part of result.fullStream) if (part.type === 'error') throw part.error
    return addedBy(result)
  },
}

describe.each(Object.entries({ ...engines, ...agents }))('%s', (_name, engine) => {
  /** The refund changes the order that was read. The model refunds unless it sees that it has. */
  async function refunding(needsApproval: boolean) {
    const world = await setup(engine)
    const pay = vi.fn(after(() => world.change('Refunded.'), 'receipt 77'))
    const refund = tool({ inputSchema: z.object({ order: z.string() }), needsApproval, execute: pay })
    const decide = (prompt) => {
      const seen = JSON.stringify(prompt)
      if (/receipt|refund\\" already ran/.test(seen)) return [text('Paid.')]
      return [/30 days|Refunded/.test(seen) ? call('refund', { order: 'order 12' }) : readCall()]
    }
    const model = scripted(...Array(9).fill(decide))
    const ask = (messages) => world.turn(model, messages, { tools: { ...world.tools, refund } }, options)
    return { ...world, pay, ask }
  }

  test.each([true, false])('a refund that changes its own order is paid once (approval: %s)', async (needsApproval) => {
    const { ask, pay, run } = await refunding(needsApproval)
    const history = needsApproval ? approving(await ask([user()])) : [user()]
    const denial = await errorOf(ask(history))
    const finished = finishedMessages(denial)
    expect(denial.code).toBe('denied')
    expect(rolesOf(finished)).toEqual(needsApproval ? ['tool'] : ['assistant', 'tool', 'assistant', 'tool'])
    expect(JSON.stringify(finished)).toContain('receipt 77')
    expect(inspect(denial, { showHidden: true, depth: 20 }) + JSON.stringify(denial)).not.toMatch(/receipt 77|30 days/)

    const cut = await dropStale(run, [...history, ...finished], options)
    expect(rolesOf(cut)).toEqual(['user', 'user', 'user'])
    expect(JSON.stringify(cut)).not.toMatch(/receipt|30 days|order 12|refunds\.md/)
    expect(await dropStale(run, cut, options)).toEqual(cut)
    expect((await ask(cut)).at(-1).content[0].text).toBe('Paid.')
    expect(pay).toHaveBeenCalledOnce()
  })

  test('a note is left for an approved tool whose result was never stored, and none for one that did not run', async () => {
    const { ask, run, change } = await refunding(true)
    const history = approving(await ask([user()]))
    change()
    expect(JSON.stringify(await dropStale(run, history, options))).not.toContain('refund')
    change('Refunds take 30 days.')
    await errorOf(ask(history))
    expect((await dropStale(run, history, options)).at(-1)!.content).toContain('"refund" already ran')
    expect(await dropStale(run, history)).toEqual([user()])
  })

  test('a stored approval does not run its tool again', async () => {
    const { turn, publish, run } = await setup(engine)
    const history = approving(await turn(scripted([call('publish', { text: 't' })])))
    await turn(scripted(), history)
    const again = await turn(scripted(), history)
    expect(publish).toHaveBeenCalledOnce()
    expect(again.at(-2).content[0].output.value).toContain('already run')
    expect(await dropStale(run, again)).toEqual(again)
  })

  test('a denial carries no message that the history had already', async () => {
    const { turn, change } = await setup(engine)
    const asked = await turn(scripted([readCall()], [call('publish', { text: 't' })]))
    const published = (await turn(scripted(), approving(asked))).slice(0, -1)
    change()
    expect(finishedMessages(await errorOf(turn(scripted(), published)))).toEqual([])
    expect(rolesOf(finishedMessages(await errorOf(turn(scripted(), approving(asked, false)))))).toEqual(['tool'])
  })

  test('with reportNotFound, hidden and missing sources look the same, and a real denial ends the call', async () => {
    const { turn, withdraw, restore, change } = await setup(engine)
    const ask = (model, messages = [user()]) => turn(model, messages, {}, { reportNotFound: true })
    const resultOf = async (id) => (await ask(scripted([readCall(id)])))[2].content[0].output
    const missing = await resultOf('made-up.md')
    expect(missing).toEqual({ type: 'error-text', value: expect.stringMatching(/not found/i) })
    withdraw()
    expect(await resultOf('refunds.md')).toEqual(missing)
    restore()
    expect(await denied(ask(scripted([readCall()], after(change, [readCall('made-up.md')]))))).toEqual([
      'source_changed',
    ])
    expect(await denied(turn(scripted([readCall('made-up.md')])))).toEqual(['source_missing'])
  })
})

test('two requests with one approval run its tool once', async () => {
  const { turn, publish } = await setup()
  const history = approving(await turn(scripted([call('publish', { text: 't' })])))
  await Promise.all([1, 2].map(() => turn(scripted(), history, {}, options)))
  expect(publish).toHaveBeenCalledOnce()
})

test('a tool that was denied halfway may have had its effect, and its sibling has', async () => {
  const { turn, tools, withdraw, run } = await setup()
  withdraw()
  const pay = tool({ inputSchema: z.object({}), execute: () => read('refunds.md') })
  const model = scripted([call('pay', {}), readCall('shipping.md', 'call_1')])
  const denial = await errorOf(turn(model, [user()], { tools: { ...tools, pay } }))
  expect((await dropStale(run, finishedMessages(denial), options)).map(({ content }) => content)).toEqual([
    expect.stringContaining('"pay" was started'),
    expect.stringContaining('"read" already ran'),
  ])
})

test("a denial of the SDK's own retry carries the rounds too", async () => {
  const { turn, change } = await setup()
  const busy = { message: 'Busy.', url: '', requestBodyValues: {}, statusCode: 429 }
  const model = scripted([readCall()], () => {
    change()
    throw new APICallError({ ...busy, responseHeaders: { 'retry-after-ms': '1' } })
  })
  const error = await errorOf(turn(model))
  expect(error.lastError.code).toBe('denied')
  expect(rolesOf(finishedMessages(error))).toEqual(['assistant', 'tool'])
})
