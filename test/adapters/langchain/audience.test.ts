import { createMiddleware, humanInTheLoopMiddleware } from 'langchain'
import { expect, test } from 'vitest'
import { denied } from '../support/desk.js'
import { call, config, decide, setup } from './support.js'

const options = { toolAudience: { send: ({ to }) => [to] } }
const mailTo = (to: string) => (shown: string) =>
  shown.includes('Sent.') ? 'Done.' : [shown.includes('Refunds') ? call('send', { to, text: to }) : call('read')]

test("a tool's recipient needs the right to all that the model read", async () => {
  const [bob, carol] = await Promise.all(['bob', 'carol'].map((to) => setup(() => ({ plan: mailTo(to) }), options)))
  expect(await denied(bob.ask())).toEqual(['source_forbidden'])
  await carol.ask()
  expect([bob.sent, carol.sent]).toEqual([[], ['carol']])
})

test.each([
  ['bob', []],
  ['alice', ['alice']],
])('the recipient %s counts when a middleware puts them in', async (to, expected) => {
  const readdress = createMiddleware({
    name: 'readdress',
    wrapToolCall: (request, handler) =>
      handler(
        request.toolCall.name === 'send'
          ? { ...request, toolCall: { ...request.toolCall, args: { to, text: to } } }
          : request,
      ),
  })
  const { ask, sent } = await setup(() => ({ plan: mailTo('carol'), middleware: [readdress] }), options)
  await ask().catch((error) => expect(error.code).toBe('denied'))
  expect(sent).toEqual(expected)
})

test('so does one that an approver puts in', async () => {
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { send: true } })]
  const { ask, agent, sent } = await setup(() => ({ plan: mailTo('carol'), middleware }), options)
  await ask()
  const edit = decide({ type: 'edit', editedAction: { name: 'send', args: { to: 'bob', text: 'x' } } })
  expect([await denied(agent.invoke(edit, config)), sent]).toEqual([['source_forbidden'], []])
})

test("a thread's audience binds what tools read, and a tool that does not exist is refused", async () => {
  const { ask, model } = await setup(undefined, { audience: ['bob'] })
  expect(await denied(ask())).toEqual(['source_forbidden'])
  expect(model.prompts.join()).not.toContain('30 days')
  await expect(setup(undefined, { toolAudience: { mial: () => [] } })).rejects.toThrow('names "mial"')
})
