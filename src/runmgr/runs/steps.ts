import { canonicalJson, sha256 } from '../../protocol/digest.js'
import { Problem } from '../../protocol/errors.js'
import type { Parsed } from '../../protocol/requests.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Reply, Source, Step } from '../../protocol/types.js'
import { hasUnsettledAttempt } from '../../store/queries/attempts.js'
import { readPage } from '../../store/queries/page.js'
import { findStep, type StepRow, selectStepsOfRun } from '../../store/queries/steps.js'
import { newUid } from '../../store/uid.js'
import { idLock } from '../../store/work.js'
import { recordUses } from '../gate/consume.js'
import { gate } from '../gate/gate.js'
import { LineageTooLarge, loadLineage, loadRecorded } from '../lineage/load.js'
import type { RequestContext } from '../request/context.js'
import { nextRecord, requireOpen, requireRun, requireStep } from '../request/find.js'
import { showStep } from '../request/views.js'
import { closingWork } from './closing.js'
import { prepareSeen } from './seen.js'

export async function startStep(
  context: RequestContext,
  runId: string,
  request: Parsed<'step'>,
): Promise<Reply<'startedStep'>> {
  const runState = await requireRun(context, runId)
  const { name, consumer, uses } = request
  const requestSha256 = sha256(canonicalJson({ name, consumer, uses }))
  const uid = newUid()
  const id = request.id ?? `step_${uid}`
  return gate(context, {
    action: 'step',
    consumer,
    runState,
    uses,
    isRestart: true,
    stepName: name,
    locks: request.id ? [idLock('step', id)] : [],
    async find(connection, now) {
      const step = request.id ? await findStep(connection, context.project, id) : undefined
      if (step && (step.run !== runState.uid || step.requestSha256 !== requestSha256)) {
        throw new Problem('id_conflict', 'A step with this id exists, with another body or in another run.')
      }
      return { step: step && requireOpen(step, now) }
    },
    grant({ step }, { decision, newEdges, now, at }) {
      if (step)
        return {
          facts: recordUses(step, newEdges),
          result: { step: showStep(step, runState.id), decision },
          stepId: id,
        }
      const place = { run: runState.uid, step: uid, record: 1, ordinal: now.stepCount + 1, epoch: now.epoch }
      return {
        facts: [{ kind: 'step.started', ...place, id, name, requestSha256, uses: newEdges }],
        result: { step: { id, run: runState.id, name, status: 'open', createdAt: at }, decision },
        stepId: id,
      }
    },
  })
}

/** Drift is shown and never denies, so a lineage that is too large to load just has none. */
async function countCites({ store, project, deadline }: RequestContext, { uid, run }: StepRow, cites: Source[]) {
  try {
    const lineage = await loadLineage(store.reader, { project, uids: [uid] }, deadline)
    const outside = new Set(cites.map(sourceKey))
    const total = outside.size
    for (const source of await loadRecorded(store.reader, lineage.covered(run, [{ parent: uid }]), deadline))
      outside.delete(sourceKey(source))
    return { total, outside: outside.size }
  } catch (error) {
    if (error instanceof LineageTooLarge) return undefined
    throw error
  }
}

export async function finishStep(
  context: RequestContext,
  id: string,
  request: Parsed<'finish'>,
): Promise<Reply<'step'>> {
  const { step: named } = await requireStep(context, id)
  const requestSha256 = sha256(canonicalJson(request))
  const output = request.outcome === 'succeeded' ? request : undefined
  const recordSeen = await prepareSeen(context, id, request)
  const cites = output?.cites && (await countCites(context, named, output.cites))
  const finished = await closingWork<Step>(context, 'finish', named, async (tx, step, runState) => {
    if (step.finishSha256 === requestSha256) return { repeated: showStep(step, runState.id) }
    const status = (await hasUnsettledAttempt(tx, step.uid)) ? 'unbound' : request.outcome
    const outputSha256 = status === 'succeeded' ? output?.outputSha256 : undefined
    const shown = {
      status,
      outputSha256: outputSha256 ?? null,
      cited: cites?.total ?? null,
      citedOutside: cites?.outside ?? null,
    } as const
    const seen = recordSeen(step)
    return {
      facts: [
        ...seen,
        {
          kind: 'step.finished',
          ...nextRecord(step, seen),
          status,
          closedAfter: runState.stepCount,
          requestSha256,
          outputSha256,
          cites,
        },
      ],
      result: showStep({ ...step, ...shown }, runState.id),
    }
  })
  return { step: finished }
}

export async function getStep(context: RequestContext, id: string): Promise<Reply<'step'>> {
  const { runState, step } = await requireStep(context, id)
  return { step: showStep(step, runState.id) }
}

export async function listSteps(context: RequestContext, runId: string, page: Parsed<'page'>): Promise<Reply<'steps'>> {
  const { uid: run } = await requireRun(context, runId)
  const { entries, next } = await readPage(
    page,
    (window) => selectStepsOfRun(context.store.reader, { run, ...window }),
    ({ ordinal }) => ordinal,
    (step) => showStep(step, runId),
  )
  return { steps: entries, next }
}
