// What went stale over a period, counted by cause and not by request: one edit is one incident.
import { Problem } from '../../protocol/errors.js'
import type { DecisionDetails } from '../../protocol/facts.js'
import type { IncidentReport, IncidentsQuery } from '../../protocol/incidents.js'
import { isGateAction } from '../../runmgr/gate/question.js'
import { requireProject } from '../../runmgr/request/find.js'
import { oneWithNames } from '../../runmgr/request/members.js'
import { timeText } from '../../runmgr/request/views.js'
import { findDecision } from '../../store/queries/decisions.js'
import type { Backwards } from '../../store/queries/reports/backwards.js'
import { selectNewestDenials, selectNewestVerdicts } from '../../store/queries/reports/decisions.js'
import { selectRunHeads } from '../../store/queries/reports/records.js'
import { DECISIONS_AT_ONCE } from '../lists.js'
import { backwards, groupBy, NEWEST, type ReportContext } from '../paging.js'
import { faultsOf, type IncidentKey, isEdit, keyOf } from './keys.js'
import { Tally } from './tally.js'
import { Versions } from './versions.js'

const WEEK_MS = 7 * 86_400_000
/** A long decision costs more, so each unit of `maxDecisions` also allows only so much text and so many look-ups. */
const LENGTH_PER_DECISION = 2048
const LOOK_UPS_PER_DECISION = 4
const MAX_LENGTH = 64 * 1024 * 1024

/** An offset can move a time out of the years that a reply can spell. */
const [FIRST_MS, LAST_MS] = [Date.parse('0000-01-01T00:00:00Z'), Date.parse('9999-12-31T23:59:59.999Z')]
const boundText = (milliseconds: number) => timeText(Math.min(Math.max(milliseconds, FIRST_MS), LAST_MS))

/** A position that is past every decision up to `untilMs`. No index has their times, but they are in order. */
async function positionAfter({ store, project }: ReportContext, untilMs: number): Promise<number> {
  let [low, high] = [0, NEWEST]
  for (let before = high; low < high; before = Math.ceil(low + (high - low) / 2)) {
    const [row] = await selectNewestVerdicts(store.reader, { project, before, limit: 1 })
    if (row && row.createdAt > untilMs) high = row.seq
    else low = before
  }
  return high
}

async function hitsOf(details: DecisionDetails, actor: string | undefined, versions: Versions) {
  const hits = new Map<string, { key: IncidentKey; steps: string[] }>()
  for (const fault of faultsOf(details)) {
    const { source, steps = [] } = fault
    const read = source && isEdit(fault) && steps.length > 0 && (await versions.of(source, steps))
    for (const [version, holders] of read ? groupBy(steps, (step) => read.get(step) ?? '') : [['', steps] as const]) {
      const key = keyOf(fault, actor, version || undefined)
      const name = JSON.stringify(key)
      const hit = hits.get(name) ?? { key, steps: [] }
      hits.set(name, hit)
      for (const step of holders) hit.steps.push(step)
    }
    await versions.context.deadline.pause()
  }
  return hits
}

/** The decisions that found a fault, newest first, without those of erased runs. */
async function* faultyDecisions(context: ReportContext, before: number, most: number) {
  const { store, project } = context
  const load = (window: Backwards) => selectNewestDenials(store.reader, { project, ...window })
  for await (const rows of backwards(context, load, { before, most, atOnce: DECISIONS_AT_ONCE })) {
    const runs = await selectRunHeads(store.reader, { uids: rows.flatMap(({ run }) => run ?? []) })
    for (const row of rows) {
      const actor = runs.find(({ uid }) => uid === row.run)?.actor
      // A refused read hits no output, and is refused in either mode.
      yield { ...row, actor, counts: isGateAction(row.action) && (row.run === null || actor !== undefined) }
    }
  }
}

export async function incidentReport(context: ReportContext, query: IncidentsQuery): Promise<IncidentReport> {
  const { store, project } = context
  const { reason, provider, maxDecisions } = query
  await requireProject(store.reader, project)
  const untilMs = query.until ? Date.parse(query.until) : Date.now()
  const sinceMs = query.since ? Date.parse(query.since) : untilMs - WEEK_MS
  if (sinceMs > untilMs) throw new Problem('invalid_request', 'since must not be later than until.')
  const isWanted = (key: IncidentKey) =>
    key.reason === (reason ?? key.reason) && key.provider === (provider ?? key.provider)

  const [tally, versions] = [new Tally(), new Versions(context)]
  let [read, length] = [0, 0]
  const isAtBound = () =>
    read >= maxDecisions ||
    length > Math.min(MAX_LENGTH, maxDecisions * LENGTH_PER_DECISION) ||
    versions.lookUps > maxDecisions * LOOK_UPS_PER_DECISION
  const show = (fromMs: number, complete: boolean) => ({
    since: boundText(fromMs),
    until: boundText(untilMs),
    complete,
    ...tally.show(),
  })

  const before = query.until ? await positionAfter(context, untilMs) : NEWEST
  for await (const { details: listed, counts, ...seen } of faultyDecisions(context, before, maxDecisions + 1)) {
    if (seen.createdAt < sinceMs) break
    if (isAtBound()) return show(seen.createdAt, false)
    read++
    const text = counts && (listed ?? (await findDecision(store.reader, project, seen.id))?.details)
    if (!text) continue
    length += text.length
    const details = await oneWithNames(store.reader, JSON.parse(text) as DecisionDetails)
    const stale = [...details.redo.map(({ step }) => step), ...details.drop, ...(details.dropped ?? [])]
    tally.add(seen, await hitsOf(details, seen.actor, versions), stale, isWanted)
  }
  return show(sinceMs, true)
}
