// Random agents on the real engine. With nothing changed nothing is denied, and once a source has changed or been
// withdrawn, its old text reaches no model, tool or hook: not on a resume, in a later turn or in another thread.
import { Command } from '@langchain/langgraph'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { createGate } from '../../../src/adapters/langchain/index.js'
import { isDenied } from '../../../src/client/index.js'
import { newGatedDesk } from '../../adapters/support/desk.js'
import { patience, runs } from '../settings.js'
import { build, type Watch } from './langchain/agents.js'
import { type Plan, plans } from './langchain/plans.js'

const MARKER = '30 days'

const answerTo = ({ id, value }) => [
  id,
  value.actionRequests ? { decisions: value.actionRequests.map(() => ({ type: 'approve' })) } : { type: 'approve' },
]

/** Runs the chat in a number of threads that share a store, and answers with the number of denials. */
async function drive(gate, plan: Plan, watch: Watch, threads: number): Promise<number> {
  const rounds: string[][] = []
  const agent = build(gate, plan, watch, rounds)
  let denials = 0

  async function interruptsOf(input: unknown, config: object) {
    if (!plan.isStreamed) return (await agent.invoke(input, config)).__interrupt__ ?? []
    for await (const _ of await agent.stream(input, { ...config, streamMode: ['messages', 'updates'] }));
    return (await agent.getState(config)).tasks.flatMap(({ result, interrupts }) => (result ? [] : interrupts))
  }

  /** Whether the turn ended without a denial. */
  async function passes(input: unknown, config: object): Promise<boolean> {
    try {
      const questions = await interruptsOf(input, config)
      watch.rest()
      return (
        questions.length === 0 || passes(new Command({ resume: Object.fromEntries(questions.map(answerTo)) }), config)
      )
    } catch (error: any) {
      const errors = [error, ...(error.errors ?? [])]
      if (errors.some(isDenied)) return ++denials < 0
      if (!errors.some(({ message }) => message.includes('planned failure'))) throw error
      return true
    }
  }

  for (let thread = 0; thread < threads; thread++) {
    const config = { configurable: { thread_id: crypto.randomUUID() }, recursionLimit: 200 }
    for (const turn of thread === 0 ? plan.turns : [[['recall']]]) {
      rounds.splice(0, rounds.length, ...turn)
      if ((await passes({ messages: ['Go on.'] }, config)) || (await passes(null, config))) continue
      // The stale keys of the state are cleared only if cutting the messages is not enough.
      const cut = async () => [...(await gate.staleMessages(agent, config)), 'Again.']
      if (await passes({ messages: await cut() }, config)) continue
      await passes({ messages: await cut(), kept: null, verdict: null }, config)
    }
  }
  return denials
}

async function checkAll(anyPlan: fc.Arbitrary<Plan>, count: number, onChange: 'deny' | 'reread') {
  const desk = await newGatedDesk()
  const gate = createGate({ client: desk.client, actor: 'alice', noteEffects: true, onChange })
  const reached = { withMarker: 0, denied: 0, reread: 0 }

  async function check(plan: Plan) {
    desk.restore()
    desk.change(`Refunds take ${MARKER}.`)
    let rests = 0
    const exposed: number[] = []
    const control = { rest: () => void rests++, sink: (_, text) => text.includes(MARKER) && exposed.push(rests) }
    expect(await drive(gate, plan, control, 1)).toBe(0)
    const [first, last] = [Math.max(1, exposed[0] ?? 0), exposed.at(-1) ?? 0]
    if (last < first) return
    reached.withMarker++

    // The fault comes at a moment after which the marker would have reached a sink.
    let left = first + (plan.moment % (last - first + 1))
    const leaks: string[] = []
    const watch = {
      rest: () => --left === 0 && desk[plan.fault](),
      sink(where, text) {
        if (left > 0 || !text.includes(MARKER)) return
        if (onChange === 'reread' && /model|selector/.test(where) && text.includes('7 days')) reached.reread++
        else leaks.push(where)
      },
    }
    if ((await drive(gate, plan, watch, 2)) > 0) reached.denied++
    expect(leaks).toEqual([])
  }

  await fc.assert(fc.asyncProperty(anyPlan, check), runs(count))
  return reached
}

test(
  'no stale text reaches a model, tool or hook of a random agent, and nothing fresh is denied',
  patience,
  async () => {
    const reached = await checkAll(plans, 12, 'deny')
    expect(reached.denied).toBeGreaterThan(reached.withMarker / 2)
  },
)

test('with rereading stale text reaches a model only beside the new one, and no tool or hook', patience, async () => {
  const reading = plans.map(
    (plan): Plan => ({
      ...plan,
      fault: plan.moment % 4 === 0 ? plan.fault : 'change',
      turns: [[['read']], ...plan.turns.slice(1)],
    }),
  )
  expect((await checkAll(reading, 6, 'reread')).reread).toBeGreaterThan(0)
})
