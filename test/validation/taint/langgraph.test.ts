// Random graphs on the real engine. With nothing changed nothing is denied, and once a source has changed or been
// withdrawn, its old text reaches no model and no effect: not on a resume, after a repair or in another thread.
import { Command } from '@langchain/langgraph'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { createGate } from '../../../src/adapters/langgraph/index.js'
import { isDenied } from '../../../src/client/index.js'
import { newGatedDesk } from '../../adapters/support/desk.js'
import { patience, runs } from '../settings.js'
import { build, INPUTS } from './langgraph/graphs.js'
import type { Trial } from './langgraph/nodes.js'
import { type Plan, plans, rereadingPlans } from './langgraph/plans.js'

const OLD_TEXT = 'Refunds take 30 days.'
const MARKER = '30 days'

function buildOrRefuse(gate, plan: Plan) {
  try {
    return build(gate, plan, true)
  } catch (error: any) {
    expect(error.message).toContain('cachePolicy')
    return build(gate, plan, false)
  }
}

/** Runs a thread to its end: answers each question, resumes after a crash, and tries to get past a denial. */
async function drive(gate, graph, watch: Pick<Trial, 'rest' | 'sink'>): Promise<unknown[]> {
  const trial: Trial = { ...watch, failed: new Set(), verdicts: new Map() }
  const config = { configurable: { thread_id: crypto.randomUUID(), trial }, recursionLimit: 60 }
  const denials: unknown[] = []
  let next: [unknown, object] = [{ question: ['When?'], messages: ['Hello.'] }, config]
  for (let turn = 0; turn < 30; turn++) {
    try {
      const { __interrupt__: questions } = await graph.invoke(...next)
      if (!questions) return denials
      next = [new Command({ resume: Object.fromEntries(questions.map(({ id }) => [id, 'yes'])) }), config]
    } catch (error: any) {
      next = [null, config]
      if ([error, ...(error.errors ?? [])].some(isDenied)) {
        if (denials.push(error) > 2) return denials
        const repair = denials.length === 2 && (await gate.repair(graph, config, error).catch(() => undefined))
        if (repair) next = [null, repair.config]
      } else if ((error.errors ?? [error]).some(({ message }) => message.includes('cachePolicy'))) return denials
      else if (!error.message.startsWith('planned failure')) throw error
    }
    trial.rest()
  }
  throw new Error('The thread did not end.')
}

async function checkAll(anyPlan: fc.Arbitrary<Plan>, count: number) {
  const desk = await newGatedDesk()
  const gate = createGate({ client: desk.client, actor: 'alice', inputs: INPUTS })
  vi.spyOn(console, 'warn').mockImplementation(() => {})
  const reached = { withMarker: 0, denied: 0, reread: 0 }

  async function check(plan: Plan) {
    desk.restore()
    desk.change(OLD_TEXT)
    let rests = 0
    const exposed: number[] = []
    const control = { rest: () => void rests++, sink: (_, text) => text.includes(MARKER) && exposed.push(rests) }
    expect(await drive(gate, buildOrRefuse(gate, plan), control)).toEqual([])
    if (exposed.length === 0) return
    reached.withMarker++

    // The fault comes at a moment after which the marker would have reached a sink.
    const first = Math.min(exposed[0]!, exposed.at(-1)!)
    let left = first + (plan.moment % (exposed.at(-1)! - first + 1))
    const leaks: string[] = []
    const watch = {
      rest: () => --left === 0 && desk[plan.fault](),
      sink(where, text) {
        if (left > 0 || !text.includes(MARKER)) return
        if (where.includes('rereading') && text.includes('7 days')) reached.reread++
        else leaks.push(where)
      },
    }
    const graph = buildOrRefuse(gate, plan)
    if ((await drive(gate, graph, watch)).length > 0) reached.denied++
    // This thread shares the first one's store and caches.
    await drive(gate, graph, watch)
    expect(leaks).toEqual([])
  }

  await fc.assert(fc.asyncProperty(anyPlan, check), runs(count))
  return reached
}

test(
  'no stale text reaches a model or an effect in a random graph, and nothing fresh is denied',
  patience,
  async () => {
    const reached = await checkAll(plans, 30)
    expect(reached.denied).toBeGreaterThan(reached.withMarker / 3)
  },
)

test('with rereading stale text reaches a model only beside the new one, and no effect', patience, async () => {
  expect((await checkAll(rereadingPlans, 15)).reread).toBeGreaterThan(0)
})
