// Finds which changes a rereading step may start on, and which steps have caught up on them.
import { sourceKey } from '../../protocol/shapes.js'
import type { Reason } from '../../protocol/types.js'
import { selectAttemptSummaries, selectRunsOfActor } from '../../store/queries/rereads.js'
import { overLimit } from '../lineage/load.js'
import type { RequestContext } from '../request/context.js'
import { othersOf } from '../request/members.js'
import type { Mismatch } from './compare.js'
import type { Requirements } from './requirements.js'

const STEPS_PER_QUERY = 200
/** The lineage is walked once for each set of steps that caught up on a source, without a pause. */
const MAX_WALKED_STEPS = 2_000_000

/** What the attempts of one step have in common. */
interface Attempts {
  /** By `sourceKey`: the hash of the version that each of them included whole. */
  shared: Map<string, string>
  hasResponded: boolean
}

function withAttempt(earlier: Attempts | undefined, included: [string, string][], hasResponded: boolean): Attempts {
  const shared = new Map(earlier ? included.filter(([key, hash]) => earlier.shared.get(key) === hash) : included)
  return { shared, hasResponded: hasResponded || earlier?.hasResponded === true }
}

/** `undefined` if the deadline passes before all are loaded. */
async function loadAttempts({ store, deadline }: RequestContext, { question, own }: Requirements, steps: string[]) {
  const attempts = new Map<string, Attempts>()
  for (let start = 0; start < steps.length; start += STEPS_PER_QUERY) {
    if (start > 0 && deadline.passed) return undefined
    const rows = await selectAttemptSummaries(store.reader, { steps: steps.slice(start, start + STEPS_PER_QUERY) })
    for (const { step, delivery, included } of rows) {
      const versions = (JSON.parse(included) as [string, string, string][]).map(
        ([provider, id, hash]): [string, string] => [sourceKey({ provider, id }), hash],
      )
      attempts.set(step, withAttempt(attempts.get(step), versions, delivery === 'responded'))
    }
    await deadline.pause()
  }
  if (own && question.manifest && steps.includes(own.uid)) {
    const whole = question.manifest.filter(({ kind, range }) => kind === 'included' && !range)
    const versions = whole.map((receipt): [string, string] => [sourceKey(receipt), receipt.sourceHash ?? ''])
    // The attempt at the gate stands in for one that has responded.
    attempts.set(own.uid, withAttempt(attempts.get(own.uid), versions, true))
  }
  return attempts
}

/**
 * Only versions that this gate compares can take another's place. That leaves out one which an open step included after
 * the lineage was loaded, and an outdated one under `match: access`.
 */
function caughtUpOn(key: string, current: string | null, { sources }: Requirements, attempts: Map<string, Attempts>) {
  const steps = new Set<string>()
  for (const { recorded, level } of sources.get(key)?.versions ?? []) {
    const { step, sourceHash, range } = recorded
    const made = attempts.get(step)
    const isCompared = !range && (level !== 'access' || sourceHash === current)
    if (isCompared && made?.hasResponded && sourceHash && made.shared.get(key) === sourceHash) steps.add(step)
  }
  return steps
}

/** An old version may hold what was taken out before the source was shared, so only one actor's own steps count, and none under an audience. */
export async function markRereads(
  context: RequestContext,
  requirements: Requirements,
  mismatches: Mismatch[],
): Promise<Mismatch[]> {
  const { question, state, steps, own, lineage } = requirements
  if (othersOf(state).length > 0) return mismatches
  const admits = question.onChange === 'reread'
  // A rereading step's prompt may hold the old turns, so what other steps caught up on does not help it.
  const rereading = admits ? [] : own?.onChange ? [own] : steps.filter(({ onChange }) => onChange)
  if (!admits && rereading.length === 0) return mismatches

  const runs = [...new Set(steps.map(({ run }) => run))]
  const ofActor = new Set(
    (await selectRunsOfActor(context.store.reader, { runs, actor: state.actor })).map(({ uid }) => uid),
  )
  const isActors = (uid = '') => ofActor.has(lineage.get(uid)?.run ?? '')
  const attempts = await loadAttempts(context, requirements, rereading.map(({ uid }) => uid).filter(isActors))

  const mayBeReplaced = ({ change, holder }: Mismatch) => change !== undefined && isActors(holder)
  // A final denial would have the engine discard a conversation that may be sound.
  const undecided = (reason: Reason) => [reason, ...mismatches.filter((mismatch) => !mayBeReplaced(mismatch))]
  if (!attempts) return undecided(context.deadline.reason)

  const bySource = new Map<string, Set<string>>()
  // Sources that the same steps caught up on share one set, and so one walk.
  const sets = new Map<string, Set<string>>()
  const marked = mismatches.map((mismatch): Mismatch => {
    const { code, source, change, holder } = mismatch
    if (!source || !change || !mayBeReplaced(mismatch)) return mismatch
    if (admits) return { ...mismatch, isAdmitted: code === 'source_changed' && holder !== own?.uid }
    const key = sourceKey(source)
    if (!bySource.has(key)) {
      const found = caughtUpOn(key, change.to, requirements, attempts)
      const name = [...found].join()
      if (!sets.has(name)) sets.set(name, found)
      bySource.set(key, sets.get(name) ?? found)
    }
    const caughtUp = bySource.get(key)
    return caughtUp?.size ? { ...mismatch, caughtUp } : mismatch
  })
  return sets.size * steps.length > MAX_WALKED_STEPS
    ? undecided(overLimit('2,000,000 steps times rounds of rereading'))
    : marked
}
