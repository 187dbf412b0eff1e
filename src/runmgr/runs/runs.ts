import { canonicalJson } from '../../protocol/digest.js'
import { type Denial, Problem } from '../../protocol/errors.js'
import type { Fact } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Reply, Run } from '../../protocol/types.js'
import type { Connection } from '../../store/database.js'
import { bySeq, readPage } from '../../store/queries/page.js'
import type { RunState } from '../../store/queries/run-state.js'
import { findRun, selectRuns } from '../../store/queries/runs.js'
import { selectOpenSteps } from '../../store/queries/steps.js'
import { newUid } from '../../store/uid.js'
import { idLock, runLock } from '../../store/write.js'
import { planDenial, throwIfDenied } from '../gate/decide.js'
import { PROJECT_ARCHIVED } from '../gate/run-checks.js'
import { type RequestContext, write } from '../request/context.js'
import { nextRecord, notFound, readAgain, requireProject, requireState } from '../request/find.js'
import { showRun } from '../request/views.js'

export async function startRun(context: RequestContext, request: Parsed<'run'>): Promise<Reply<'run'>> {
  const { actor, origin, labels } = request
  const uid = newUid()
  const id = request.id ?? `run_${uid}`
  const outcome = await write<Run | Denial>(context, {
    locks: request.id ? [idLock('run', id)] : [],
    async plan(tx, at) {
      const [project, earlier] = await Promise.all([
        requireProject(tx, context.project),
        request.id ? findRun(tx, context.project, id) : undefined,
      ])
      if (earlier) {
        if (earlier.actor === actor && earlier.origin === origin && earlier.labels === canonicalJson(labels))
          return { facts: [], result: showRun(earlier) }
        throw new Problem('id_conflict', 'A run with this id exists, with another actor, origin or labels.')
      }
      if (project.status === 'archived')
        return planDenial(context, { action: 'run', consumer: 'prompt' }, { reasons: [PROJECT_ARCHIVED] }, at)
      return {
        facts: [{ kind: 'run.started', run: uid, id, actor, origin, labels }],
        result: { id, actor, origin, status: 'running', labels, createdAt: at },
      }
    },
  })
  return { run: throwIfDenied(context, 'run', outcome) }
}

/** Closes the run with its open steps, after the facts `planned`. A halt must be written as `exclusive` work. */
export async function planClosing(
  tx: Connection,
  { uid: run, stepCount }: RunState,
  closing: { status: 'ended' | 'halted'; by: 'request' | 'kill_switch' },
  planned: Fact[] = [],
): Promise<Fact[]> {
  const cuts = (await selectOpenSteps(tx, { run })).map(
    (step): Fact => ({ kind: 'step.cut', ...nextRecord({ ...step, run }, planned), closedAfter: stepCount }),
  )
  return [...cuts, { kind: 'run.closed', run, ...closing }]
}

export async function getRun(context: RequestContext, id: string): Promise<Reply<'run'>> {
  return {
    run: showRun((await findRun(context.store.reader, context.project, id)) ?? (await notFound(context, 'run'))),
  }
}

/** A run that has ended can still be halted, which withdraws its outputs. A halt is for good. */
export async function stopRun(context: RequestContext, id: string, status: 'ended' | 'halted'): Promise<Reply<'run'>> {
  const before = await requireState(context, { run: id })
  await write(context, {
    exclusive: status === 'halted',
    locks: [runLock(before.uid)],
    async plan(tx) {
      const now = await readAgain(tx, before)
      const isClosed = now.status === status || now.status === 'halted'
      return { facts: isClosed ? [] : await planClosing(tx, now, { status, by: 'request' }), result: undefined }
    },
  })
  return getRun(context, id)
}

export async function listRuns({ store, project }: RequestContext, page: Parsed<'page'>): Promise<Reply<'runs'>> {
  await requireProject(store.reader, project)
  const { entries, next } = await readPage(
    page,
    (window) => selectRuns(store.reader, { project, ...window }),
    bySeq,
    showRun,
  )
  return { runs: entries, next }
}
