import { canonicalJson, sha256 } from '../../protocol/digest.js'
import { Problem } from '../../protocol/errors.js'
import type { Fact } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Reply, Source, Step } from '../../protocol/types.js'
import { readPage } from '../../store/queries/page.js'
import type { RunState } from '../../store/queries/run-state.js'
import { type StepRow, selectStepsOfRun } from '../../store/queries/steps.js'
import { newUid } from '../../store/uid.js'
import { idLock } from '../../store/write.js'
import { hasUnfinished, recordUses } from '../gate/consume.js'
import { gate } from '../gate/gate.js'
import { LineageNotLoaded, sourcesUnder } from '../lineage/load.js'
import type { RequestContext } from '../request/context.js'
import { assertOpen, nextRecord, requireState, type StepState } from '../request/find.js'
import { audienceText, namesIn, renamed, withNames } from '../request/members.js'
import { showStep } from '../request/views.js'
import { commitClosing } from './closing.js'
import { prepareSeen } from './seen.js'

const shownIn = (state: RunState, step: StepRow): Step => renamed(showStep(step, state.id), namesIn(state))

/** The request's hash leaves the audience out, since an erased name could be guessed from it. */
function hasSameAudience({ bound = [], named = [] }: RunState): boolean {
  const names = new Set(named.map(({ actor }) => actor))
  return bound.length === named.length && bound.every(({ actor }) => actor === null || names.has(actor))
}

export function startStep(
  context: RequestContext,
  run: string,
  request: Parsed<'step'>,
): Promise<Reply<'startedStep'>> {
  const { name, consumer, uses } = request
  // Left out for `deny`, so that the hash is the one that 0.1.0 stored.
  const onChange = request.onChange === 'reread' ? request.onChange : undefined
  const requestSha256 = sha256(canonicalJson({ name, consumer, uses, onChange }))
  const unfinished = hasUnfinished(uses)
  const uid = newUid()
  const id = request.id ?? `step_${uid}`
  return gate(context, {
    action: 'step',
    ids: { run, step: request.id, audience: audienceText(request.audience) },
    consumer,
    uses,
    onChange: request.onChange,
    stepName: name,
    locks: request.id ? [idLock('step', id)] : [],
    validate(state) {
      const { step } = state
      if (step && (step.run !== state.uid || step.requestSha256 !== requestSha256 || !hasSameAudience(state)))
        throw new Problem('id_conflict', 'A step with this id exists, with another body or in another run.')
      assertOpen(state)
    },
    grant(state, { decision, newEdges, at, memberIds }) {
      const { step, uid: runUid, stepCount, epoch } = state
      if (step)
        return {
          facts: recordUses(step, newEdges, unfinished),
          result: { step: shownIn(state, step), decision },
          stepId: id,
        }
      const place = { run: runUid, step: uid, record: 1, ordinal: stepCount + 1, epoch }
      return {
        facts: [
          {
            kind: 'step.started',
            ...place,
            id,
            name,
            requestSha256,
            uses: newEdges,
            unfinished,
            onChange,
            audience: memberIds,
          },
        ],
        result: {
          step: { id, run, name, status: 'open', onChange, audience: decision.audience, createdAt: at },
          decision,
        },
        stepId: id,
      }
    },
  })
}

/** Drift is shown and never denies, so a lineage that can't be loaded just has none. */
async function countCites(context: RequestContext, step: StepRow, cites: Source[]) {
  try {
    const outside = new Set(cites.map(sourceKey))
    const total = outside.size
    for (const source of await sourcesUnder(context, step)) outside.delete(sourceKey(source))
    return { total, outside: outside.size }
  } catch (error) {
    if (error instanceof LineageNotLoaded) return undefined
    throw error
  }
}

export async function finishStep(
  context: RequestContext,
  id: string,
  request: Parsed<'finish'>,
): Promise<Reply<'step'>> {
  const before = await requireState(context, { step: id })
  const requestSha256 = sha256(canonicalJson(request))
  const output = request.outcome === 'succeeded' ? request : undefined
  const recordSeen = await prepareSeen(context, id, request)
  const cites = output?.cites && (await countCites(context, before.step, output.cites))
  return commitClosing<StepState, Reply<'step'>>(context, 'finish', before, (state) => {
    const { step, stepCount: closedAfter } = state
    if (step.finishSha256 === requestSha256) return { repeated: { step: shownIn(state, step) } }
    const status = step.hasUnsettledAttempt ? 'unbound' : request.outcome
    const outputSha256 = status === 'succeeded' ? output?.outputSha256 : undefined
    const seen = recordSeen(step)
    const finished: Fact = {
      kind: 'step.finished',
      ...nextRecord(step, seen),
      status,
      closedAfter,
      requestSha256,
      outputSha256,
      cites,
    }
    const shown = {
      outputSha256: outputSha256 ?? null,
      cited: cites?.total ?? null,
      citedOutside: cites?.outside ?? null,
    }
    return { facts: [...seen, finished], result: { step: shownIn(state, { ...step, status, ...shown }) } }
  })
}

export async function getStep(context: RequestContext, id: string): Promise<Reply<'step'>> {
  const state = await requireState(context, { step: id })
  return { step: shownIn(state, state.step) }
}

export async function listSteps(context: RequestContext, runId: string, page: Parsed<'page'>): Promise<Reply<'steps'>> {
  const { uid: run } = await requireState(context, { run: runId })
  const { entries, next } = await readPage(
    page,
    (window) => selectStepsOfRun(context.store.reader, { run, ...window }),
    ({ ordinal }) => ordinal,
    (step) => showStep(step, runId),
  )
  return { steps: await withNames(context.store.reader, entries), next }
}
