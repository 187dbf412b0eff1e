import { Command } from '@langchain/langgraph'
import { humanInTheLoopMiddleware, modelRetryMiddleware, summarizationMiddleware, toolRetryMiddleware } from 'langchain'
import { describe, expect, test, vi } from 'vitest'
import { currentStep } from '../../../src/adapters/langchain/index.js'
import { answersIn, file, newFolder, REREAD, reading, testChangingSources } from '../support/changing-sources.js'
import { denied } from '../support/desk.js'
import { call, config, decide, lines, newTool, ScriptedModel, setup } from './support.js'

describe('an agent', () => testChangingSources('LangChain'))

/** A chat that has read a file, which has then changed. */
async function afterChange(middleware: object[], tools = {}) {
  const folder = await newFolder({ a: 'Old.', b: 'Other.' })
  const chat = folder.chat('LangChain', { settings: { middleware }, tools })
  await chat.say(reading('a'))
  folder.put('a', 'New.')
  return { ...folder, ...chat }
}

test('a hook is not handed the outdated messages, and the thread keeps them', async () => {
  const seen: string[] = []
  const watch = ({ messages }) => void seen.push(lines(messages).join())
  const { say } = await afterChange([{ name: 'watch', beforeModel: watch, afterModel: watch, afterAgent: watch }])
  seen.length = 0
  await say()
  expect(answersIn(await say())).toEqual([1, 2])
  expect(seen).toHaveLength(6)
  expect(seen.join()).not.toContain('Old.')
})

test('a hook is denied if the last message is outdated', async () => {
  const { say, put } = await afterChange([{ name: 'check', afterModel: () => {} }])
  expect(await denied(say((): any => void put('a', 'Newer.')))).toEqual(['source_changed'])
})

test('a summary is made of what is current, and of notes for the rest', async () => {
  const model = new ScriptedModel(() => 'So far, so good.')
  const { say } = await afterChange([
    summarizationMiddleware({ model, trigger: { messages: 5 }, keep: { messages: 1 } }),
  ])
  for (let turn = 0; turn < 2; turn++) await say()
  expect(model.prompts.join()).toContain('already ran')
  expect(model.prompts.join()).not.toContain('Old.')
})

test('a middleware sees the note, and cannot keep it from the model', async () => {
  const seen: string[] = []
  function wrapModelCall(request, handler) {
    seen.push(lines(request.messages).join())
    return handler({ ...request, messages: request.messages.slice(0, 3) })
  }
  const { say } = await afterChange([{ name: 'trim', wrapModelCall }])
  expect(await say()).toMatch(/Old\..*New\./)
  expect(seen.at(-1)).toContain('New.')
})

test('a failed call is tried again with the note, unless more has changed', async () => {
  const wrapModelCall = vi.fn((request, handler) => handler(request))
  const { say, put } = await afterChange([
    modelRetryMiddleware({ initialDelayMs: 0, maxRetries: 1 }),
    { name: 'inner', wrapModelCall },
  ])
  const failing = (effect: () => void) => () => {
    effect()
    throw new Error('Busy.')
  }
  expect(
    await say(
      failing(() => {}),
      reading('b'),
    ),
  ).toContain('New.')
  wrapModelCall.mockClear()
  expect(await denied(say(failing(() => put('b', 'Changed.'))))).toEqual(['source_changed'])
  expect(wrapModelCall).toHaveBeenCalledOnce()
})

test('an approval counts in a chat that has caught up, and not after a further change', async () => {
  const middleware = [humanInTheLoopMiddleware({ interruptOn: { send: true } })]
  const plan = (shown: string, messages) => {
    if (messages.at(-1).text === 'Send.') return [call('send', { text: shown.match(/\d+ days/g)!.at(-1) })]
    return shown.includes('days') ? 'Done.' : [call('read')]
  }
  const { agent, say, change, sent } = await setup(() => ({ middleware, plan }), REREAD)
  await say('Read.')
  change()
  await say('Send.')
  change('Refunds take 9 days.')
  expect(await denied(agent.invoke(decide(), config))).toEqual(['source_changed'])
  await say('Send.')
  await agent.invoke(decide(), config)
  expect(sent).toEqual(['9 days'])
})

test('the edit of one tool call counts for another that waited for its approval', async () => {
  const folder = await newFolder({ order: 'Paid.' })
  const rounds = [[call('look')], [call('refund'), call('send', { text: 'Refunded.' })]]
  const tools = [
    newTool('look', async () => (await currentStep().read(file('order'))).text),
    newTool('refund', () => currentStep().mutate([file('order')], () => folder.put('order', 'Refunded.') ?? 'Done.')),
  ]
  const middleware = [
    humanInTheLoopMiddleware({ interruptMode: 'per_call', interruptOn: { send: true } } as any),
    toolRetryMiddleware(),
  ]
  const params = { tools, middleware, plan: () => rounds.shift() ?? 'Done.' }
  const { agent, ask, sent } = await setup(() => params, { client: folder.client })
  const [{ id, value }] = (await ask()).__interrupt__
  const approval = { type: 'approve' }
  await agent.invoke(
    new Command({ resume: { [id]: value.actionRequests ? { decisions: [approval] } : approval } }),
    config,
  )
  expect(sent).toEqual(['Refunded.'])
})
