// Which other runs the cause of a denial would stop too. Most that have read its source may be sound.
import type { ReasonCode } from '../protocol/reasons.js'
import type { Reason, Run } from '../protocol/types.js'
import { type HeldVersion, selectSomeVersions } from '../store/queries/reports/records.js'
import { selectStepUids } from '../store/queries/steps.js'
import { loadDependents, MAX_ROWS, type Reach, reachText } from './dependents.js'
import { groupBy, type ReportContext } from './paging.js'
import { visible } from './text.js'

const MAX_HOLDERS = 200
const MAX_NAMED_RUNS = 5
/** Sorts after every uid. */
const NEWEST_UID = '~'

const FOR_EVERYONE: ReasonCode[] = ['source_revoked', 'source_missing', 'source_unreadable']

/** Steps of other runs that are not discarded. */
export interface OthersHit extends Reach {
  summary: string
  /** The newest few. */
  some: Pick<Run, 'id' | 'actor'>[]
}

const versionOf = ({ sourceHash, revision }: HeldVersion): string => `${sourceHash} ${revision}`

/** The store does not know the current version. Outdated are those that failed, and those that nobody has read since. */
function outdatedAmong(receipts: HeldVersion[], failing: Set<string>): HeldVersion[] | undefined {
  const compared = receipts.filter(({ matchMode, sourceHash }) => matchMode !== 'access' && sourceHash !== null)
  const ofFailing = groupBy(
    compared.filter(({ step }) => failing.has(step)).sort((a, b) => a.record - b.record),
    ({ step }) => step,
  )
  // A step that read two versions may have read the current one last.
  const failed = [...ofFailing.values()].flatMap((held) =>
    held.filter((each) => versionOf(each) === versionOf(held[0] ?? each)),
  )
  if (failed.length === 0) return undefined
  const latest = [...ofFailing.keys()].sort().at(-1) ?? ''
  const [versions, parts] = [new Set(failed.map(versionOf)), new Set(failed.map(({ inputSha256 }) => inputSha256))]
  const since = compared.filter((each) => each.step >= latest && !versions.has(versionOf(each)))
  const newer = new Set(since.map(versionOf))
  // Another passage of an outdated version may still stand.
  return compared.filter((each) => !newer.has(versionOf(each)) && (!each.passage || parts.has(each.inputSha256)))
}

async function loadReceipts({ store, project }: ReportContext, { source, steps = [] }: Reason) {
  const load = (from: string) =>
    source ? selectSomeVersions(store.reader, { project, ...source, from, limit: MAX_ROWS }) : []
  const uids = await selectStepUids(store.reader, { project, ids: steps.slice(-MAX_HOLDERS) })
  const failing = new Set(uids.map(({ uid }) => uid))
  const newest = await load(NEWEST_UID)
  const isCut = newest.length >= MAX_ROWS
  // Those who have read the source since may fill the bound by themselves.
  const older = isCut && failing.size > 0 ? await load([...failing].sort().at(-1) ?? '') : []
  return { receipts: [...newest, ...older], failing, isCut }
}

function summaryOf({ code }: Reason, reach: Reach, person: string | undefined): string {
  const none = reach.isPartial ? 'No other run among the newest' : 'No other run'
  const elsewhere = `In other runs: ${reachText(reach)}.`
  if (person !== undefined) {
    const only = `This is known of ${visible(person)} alone.`
    return `${only} ${reach.steps > 0 ? elsewhere : `${none} of theirs depends on it.`}`
  }
  if (reach.steps === 0) return `${none} depends on ${code === 'source_changed' ? 'an outdated version' : 'it'}.`
  if (code === 'source_changed') return `Built on an outdated version, in other runs: ${reachText(reach)}.`
  return code === 'source_missing' ? `If it is gone for everyone, in other runs: ${reachText(reach)}.` : elsewhere
}

/** `undefined` where the reason says nothing of others. */
export async function othersHit(
  context: ReportContext,
  reason: Reason,
  run: Pick<Run, 'id' | 'actor'>,
): Promise<OthersHit | undefined> {
  const { code } = reason
  const person = reason.actor ?? (code === 'source_forbidden' ? run.actor : undefined)
  const isChange = code === 'source_changed' && person === undefined
  if (!isChange && person === undefined && !FOR_EVERYONE.includes(code)) return undefined
  const { receipts, failing, isCut } = await loadReceipts(context, reason)
  const hit = isChange ? outdatedAmong(receipts, failing) : receipts
  if (!hit) return undefined
  const holders = new Set(hit.map(({ step }) => step))
  const { graph, heads, tally } = await loadDependents(context, [...holders], isCut)
  const readers = new Set(receipts.map(({ step }) => step))
  const caughtUp = graph.steps.filter(({ uid, onChange }) => onChange && readers.has(uid) && !holders.has(uid))
  const { reach, runs } = tally(
    graph.descendants(holders, new Set(caughtUp.map(({ uid }) => uid))).filter((step) => {
      const head = heads.get(step.run)
      return step.status !== 'discarded' && head?.id !== run.id && (person === undefined || head?.actor === person)
    }),
  )
  const some = runs.slice(0, MAX_NAMED_RUNS).map(({ id, actor }) => ({ id, actor }))
  return { ...reach, summary: summaryOf(reason, reach, person), some }
}
