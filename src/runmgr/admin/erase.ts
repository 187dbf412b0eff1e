// A run is erased in two stages. One short transaction, under the project's exclusive lock, deletes its row and records
// that: from then on no gate can use it. Its other records are then deleted piece by piece (erase-purge.ts).
import { sha256 } from '../../protocol/digest.js'
import type { Entry, Fact } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Reply } from '../../protocol/types.js'
import type { Store } from '../../store/open.js'
import { afterSeq, pages, rowsOf } from '../../store/pages.js'
import {
  dropBody,
  selectActivity,
  selectHasBody,
  selectRunsOfActor,
  selectRunToErase,
} from '../../store/queries/erase.js'
import { emptySqliteLog } from '../../store/queries/erase-log.js'
import { selectEntriesOfProject } from '../../store/queries/ledger-entries.js'
import { selectMemberIds } from '../../store/queries/members.js'
import { selectProjectIds } from '../../store/queries/projects.js'
import { selectRevocation } from '../../store/queries/revocations.js'
import { type RequestContext, unrecordedDenial } from '../request/context.js'
import { requireProject } from '../request/find.js'
import { previewErasure } from './erase-preview.js'
import { finishErasures } from './erase-purge.js'

const RUNS_AT_ONCE = 50
const PAGE_SIZE = 500

interface ErasureContext {
  store: Store
  project: string
  signal: AbortSignal
}

/** With `idleBeforeMs`, spares a run that has been active since it was chosen. Returns how many it erased. */
async function eraseRuns(
  { store, project, signal }: ErasureContext,
  uids: string[],
  idleBeforeMs?: number,
): Promise<number> {
  const by = idleBeforeMs === undefined ? 'actor' : 'idleness'
  const erased = await store.write({
    project,
    exclusive: true,
    async plan(tx) {
      const found = await Promise.all(uids.map((uid) => selectRunToErase(tx, { uid })))
      const facts = uids.flatMap((run, index): Fact[] => {
        const [now] = found[index] ?? []
        const isDue = now && now.lastActiveAt < (idleBeforeMs ?? Number.POSITIVE_INFINITY)
        return isDue ? [{ kind: 'run.erased', run, entries: now.entries, by }] : []
      })
      return { facts, result: facts.length }
    },
  })
  await finishErasures(store, signal)
  return erased
}

/** A standing revocation keeps its actor's name, or it would stop working. */
function eraseIfLifted({ store, project }: ErasureContext, seq: number, id: string, digest: string): Promise<void> {
  return store.write({
    project,
    exclusive: true,
    locks: [{ name: 'seal', exclusive: true }],
    async plan(tx) {
      const [standing, whole] = await Promise.all([selectRevocation(tx, { project, id }), selectHasBody(tx, { seq })])
      if (standing.length > 0 || whole.length === 0) return { facts: [], result: undefined }
      await dropBody(tx, { seq })
      return { facts: [{ kind: 'revocation.erased', id, digest }], result: undefined }
    },
  })
}

/** From then on the ids in audiences name nobody. */
const unlinkMember = ({ store, project }: ErasureContext, actor: string): Promise<void> =>
  store.write({
    project,
    exclusive: true,
    async plan(tx) {
      const ids = await selectMemberIds(tx, { project, actor })
      return { facts: ids.map(({ id }): Fact => ({ kind: 'member.erased', id })), result: undefined }
    },
  })

async function eraseActor(erasing: ErasureContext, actor: string): Promise<number> {
  const { store, project, signal } = erasing
  let erased = 0
  for (let isFull = true; isFull && !signal.aborted; ) {
    const uids = (await selectRunsOfActor(store.reader, { project, actor, limit: RUNS_AT_ONCE })).map(({ uid }) => uid)
    if (uids.length > 0) erased += await eraseRuns(erasing, uids)
    isFull = uids.length === RUNS_AT_ONCE
  }
  await unlinkMember(erasing, actor)
  const entries = pages(store.reader, selectEntriesOfProject, { project, after: 0, limit: PAGE_SIZE }, afterSeq)
  for await (const { seq, body } of rowsOf(entries, signal)) {
    const entry = body === null ? undefined : (JSON.parse(body) as Entry)
    if (body && entry?.kind === 'revocation.added' && entry.actor === actor)
      await eraseIfLifted(erasing, seq, entry.id, sha256(body))
  }
  return erased
}

async function eraseIdle(erasing: ErasureContext, idleBeforeMs: number): Promise<number> {
  const { store, project, signal } = erasing
  const startedAtMs = Date.now()
  let erased = 0
  for await (const runs of pages(store.reader, selectActivity, { project, after: 0, limit: RUNS_AT_ONCE }, afterSeq)) {
    if (signal.aborted) break
    // Skips runs that started after this call: an `idleBefore` in the future would otherwise erase each new run.
    const idle = runs.filter((run) => run.lastActiveAt < idleBeforeMs && run.createdAt <= startedAtMs)
    const uids = idle.map(({ uid }) => uid)
    if (uids.length > 0) erased += await eraseRuns(erasing, uids, idleBeforeMs)
  }
  return erased
}

/** Answers only when nothing is left, also of an earlier request that was cut short. */
export async function erase(context: RequestContext, request: Parsed<'erase'>): Promise<Reply<'erase'>> {
  const { store, project, deadline } = context
  await requireProject(store.reader, project)
  if (request.dryRun) return { erasedRuns: 0, wouldErase: await previewErasure(context, request) }
  const erasing = { store, project, signal: deadline.signal }
  const erasedRuns = await ('actor' in request
    ? eraseActor(erasing, request.actor)
    : eraseIdle(erasing, Date.parse(request.idleBefore)))
  await finishErasures(store, deadline.signal)
  await emptySqliteLog(store, deadline.signal)
  if (deadline.signal.aborted) throw unrecordedDenial(context, deadline.reason)
  return { erasedRuns }
}

/** The retention setting: erases the idle runs of every project. */
export async function eraseIdleEverywhere(store: Store, idleBeforeMs: number, signal: AbortSignal): Promise<number> {
  let erased = 0
  const projects = pages(store.reader, selectProjectIds, { after: '', limit: PAGE_SIZE }, ({ id }) => ({ after: id }))
  for await (const { id: project } of rowsOf(projects, signal))
    erased += await eraseIdle({ store, project, signal }, idleBeforeMs)
  if (erased > 0 && !signal.aborted) await emptySqliteLog(store, signal)
  return erased
}
