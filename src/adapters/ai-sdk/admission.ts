// How a model call passes its gate, and what it may then be sent.
import { hashValue, rereadNote } from '../../client/adapter.js'
import type { OpenStep, StepOptions, Use } from '../../client/index.js'
import { unrereadable, withNote } from '../shared/stale-rounds.js'
import type { ModelCall } from './answer.js'
import { withoutRounds } from './drop-stale.js'
import { asReread, roundsOf, traceHistory, traceRounds } from './history.js'
import { partsOf } from './parts.js'
import type { Session } from './session.js'

type Prompt = ModelCall['params']['prompt']

export const MODEL = 'model'

export interface Admission {
  step: OpenStep
  prompt: Prompt
  /** What the answer binds of its history. */
  digest: string
  /** The prompt holds the current text of sources that have changed. */
  hasNote: boolean
}

async function startStep({ run, vendorHistory, audience }: Session, given: StepOptions): Promise<OpenStep> {
  const options = { ...given, audience }
  if (!vendorHistory) return run.start(MODEL, options)
  if (options.onChange === 'reread') {
    // Only a start admits a change. As a step of the run, these uses are among 'all'.
    await run.step('uses', options, () => null)
    return run.start(MODEL, { ...options, uses: 'all' })
  }
  const step = await run.start(MODEL, { ...options, uses: 'all' })
  await failing(step, () => step.gate(options.uses))
  return step
}

async function failing<T>(step: OpenStep, work: () => Promise<T>): Promise<T> {
  try {
    return await work()
  } catch (error) {
    await step.fail()
    throw error
  }
}

async function admitRereading(session: Session, given: Prompt, others: Use[], signal: AbortSignal | undefined) {
  const { run } = session
  const rounds = await roundsOf(run, given, session)
  const stale = await unrereadable(run, rounds, traceRounds(rounds, true).uses, session)
  const kept = rounds.filter((round) => !stale.has(round))
  // A note of an effect has its text as a string, which a model does not take.
  const prompt = (await withoutRounds(run, rounds, stale, session)).map((message) =>
    message.role === 'user' ? { ...message, content: partsOf(message) } : message,
  ) as Prompt
  const { uses, digest } = traceRounds(kept, true)
  const implied = traceRounds(kept, false).uses
  // A hook that wrote text brings the whole history with it.
  const inHistory = new Set(implied.map(hashValue))
  const listed = [...others.filter((use) => !inHistory.has(hashValue(use))), ...uses]
  const step = await startStep(session, { uses: listed, implied, onChange: 'reread', signal })
  const text = await failing(step, () => rereadNote(step, session))
  const note: Prompt[number] = { role: 'user', content: [{ type: 'text', text }] }
  return {
    step,
    prompt: text ? withNote(prompt, note, prompt.at(-1)?.role === 'user') : prompt,
    digest: asReread(digest),
    hasNote: text !== '',
  }
}

/** `others` are the uses behind all of the prompt that is not history. */
export async function admit(session: Session, params: ModelCall['params'], others: Use[]): Promise<Admission> {
  const { prompt, abortSignal: signal } = params
  if (session.onChange === 'reread') return admitRereading(session, prompt, others, signal)
  const { uses, digest } = await traceHistory(session.run, prompt, session)
  return { step: await startStep(session, { uses: [...others, ...uses], signal }), prompt, digest, hasNote: false }
}
