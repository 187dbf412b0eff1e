import { isDenied } from '../client/index.js'
import { messageOf } from './errors.js'
import type { CompiledStep } from './link.js'
import { describeDenial } from './recover.js'
import { rejectingJudge, runReadySteps } from './schedule.js'
import type { Session } from './session.js'
import type { Outcome, StepText } from './types.js'

const handlesOf = ({ state }: Session, steps: readonly CompiledStep[]) =>
  steps.flatMap(({ id }) => {
    const handle = state.handles.get(id)
    return handle ? [{ ...handle, id }] : []
  })

const textOf = ({ id, value }: { id: string; value: string }): StepText => ({ step: id, text: value })

/** Showing is a consumption too, and other steps may have run for long since these passed their gate. */
async function show(session: Session, waiting: CompiledStep[]): Promise<Outcome> {
  const handles = handlesOf(session, waiting)
  await session.run.gate(handles, { consumer: 'interpolation' })
  for (const { id } of handles) session.state.approvals.set(id, 'shown')
  await session.save()
  return { status: 'waiting', approvals: handles.map(textOf) }
}

/** For the end of a run. That stands whatever the gate says now, so a denial only withholds text. */
async function sift(session: Session, steps: CompiledStep[]) {
  const handles = handlesOf(session, steps)
  return session.run.filter(handles).catch((error) => {
    if (isDenied(error)) return { fresh: [], dropped: handles }
    throw error
  })
}

async function conclude(session: Session): Promise<Outcome> {
  const used = new Set(session.steps.flatMap(({ uses }) => uses))
  const last = session.steps.filter(({ id }) => !used.has(id))
  const { fresh, dropped } = await sift(session, last)
  return { status: 'done', outputs: fresh.map(textOf), withheld: dropped.map(({ id }) => id) }
}

/** Runs the workflow as far as it can go. */
export async function advance(session: Session): Promise<Outcome> {
  const failures = await runReadySteps(session)
  session.signal?.throwIfAborted()
  const failure = failures.find(({ error }) => isDenied(error)) ?? failures[0]
  if (failure && isDenied(failure.error)) return describeDenial(session, failure.error, failure.step)
  const judge = rejectingJudge(session)
  if (judge) return { status: 'rejected', step: judge.id, answer: (await sift(session, [judge])).fresh[0]?.value }
  if (failure) return { status: 'failed', step: failure.step, message: messageOf(failure.error) }
  const { handles, approvals } = session.state
  const waiting = session.steps.filter(
    ({ id, kind }) => kind === 'approval' && handles.has(id) && approvals.get(id) !== 'approved',
  )
  return waiting.length > 0 ? show(session, waiting) : conclude(session)
}
