import { isRetryable, type ReasonCode } from '../protocol/reasons.js'
import { sourceKey } from '../protocol/shapes.js'
import type { Source } from '../protocol/types.js'
import type { Backwards } from '../store/queries/reports/backwards.js'
import { type ListedDecision, selectNewestDenials, selectNewestVerdicts } from '../store/queries/reports/decisions.js'
import { faultsOf } from './incidents/keys.js'
import { DECISIONS_AT_ONCE, detailsOf } from './lists.js'
import { backwards, type ReportContext } from './paging.js'

const MAX_TALLIED = 500
const MAX_TALLIED_BYTES = 8 * 1024 * 1024
const MAX_BARS = 60
const SHOWN = 6
const BAR_SECONDS = [1, 5, 15, 60, 300, 900, 3600, 3 * 3600, 6 * 3600, 86_400, 7 * 86_400, 30 * 86_400, 365 * 86_400]

export type Verdicts = Record<ListedDecision['verdict'], number>

export interface Overview {
  total: number
  /** Whether decisions older than the window exist. */
  hasOlder: boolean
  verdicts: Verdicts
  bars: (Verdicts & { startMs: number })[]
  barMs: number
  latencyMs: { median: number; p95: number; p99: number; slowest: number }
  /** How many of the window's denials and filters with stale outputs the three lists below count. */
  tallied: number
  reasons: [ReasonCode, number][]
  sources: [Source, number][]
  /** By provider, the denials that were its outage. */
  outages: Map<string, number>
}

const noVerdicts = (): Verdicts => ({ allow: 0, deny: 0, would_deny: 0, filtered: 0 })

const commonest = <Key>(counts: Map<Key, number>) => [...counts].sort((a, b) => b[1] - a[1]).slice(0, SHOWN)

function countOnce<Key>(counts: Map<Key, number>, keys: Key[]): void {
  for (const key of new Set(keys)) counts.set(key, (counts.get(key) ?? 0) + 1)
}

async function tallyDenials(context: ReportContext, before: number, denials: number) {
  const load = (window: Backwards) => selectNewestDenials(context.store.reader, { project: context.project, ...window })
  const [codes, keys, outages] = [new Map<ReasonCode, number>(), new Map<string, number>(), new Map<string, number>()]
  const sources = new Map<string, Source>()
  let [tallied, bytes] = [0, 0]
  const most = Math.min(denials, MAX_TALLIED)
  for await (const rows of backwards(context, load, { before, most, atOnce: DECISIONS_AT_ONCE })) {
    for (const row of rows) {
      const details = detailsOf(row)
      if (!details) continue
      const reasons = faultsOf(details)
      tallied++
      bytes += row.details?.length ?? 0
      // In an outage no source is to blame.
      const blamed = reasons.flatMap((reason) => (isRetryable(reason) ? [] : (reason.source ?? [])))
      const silent = reasons.filter(isRetryable).flatMap(({ source }) => source?.provider ?? [])
      const found = reasons.map(({ code }) => code)
      for (const source of blamed) sources.set(sourceKey(source), source)
      countOnce(codes, found)
      countOnce(keys, blamed.map(sourceKey))
      countOnce(outages, silent)
      await context.deadline.pause()
    }
    if (bytes > MAX_TALLIED_BYTES) break
  }
  const top = commonest(keys).map(([key, times]): [Source, number] => [sources.get(key) as Source, times])
  return { tallied, reasons: commonest(codes), sources: top, outages }
}

function toBars(rows: Pick<ListedDecision, 'verdict' | 'createdAt'>[]): Pick<Overview, 'bars' | 'barMs'> {
  // Replicas' clocks differ, so the order of the rows is not quite that of their times.
  const firstMs = rows.reduce((least, { createdAt }) => Math.min(least, createdAt), Number.POSITIVE_INFINITY)
  const lastMs = rows.reduce((most, { createdAt }) => Math.max(most, createdAt), 0)
  const barMs = 1000 * (BAR_SECONDS.find((seconds) => lastMs - firstMs < seconds * 1000 * MAX_BARS) ?? 1e10)
  const last = Math.floor(lastMs / barMs)
  const length = Math.max(MAX_BARS / 3, last - Math.floor(firstMs / barMs) + 1)
  const bars = Array.from({ length }, (_, index) => ({ ...noVerdicts(), startMs: (last - length + 1 + index) * barMs }))
  for (const { verdict, createdAt } of rows) {
    const bar = bars[Math.floor(createdAt / barMs) - last + length - 1]
    if (bar) bar[verdict]++
  }
  return { bars, barMs }
}

/** Sums up the project's newest `size` decisions. */
export async function overview(context: ReportContext, size: number): Promise<Overview> {
  const load = (window: Backwards) =>
    selectNewestVerdicts(context.store.reader, { project: context.project, ...window })
  const rows: Awaited<ReturnType<typeof load>> = []
  for await (const some of backwards(context, load, { most: size + 1, atOnce: 500 })) rows.push(...some)
  const hasOlder = rows.splice(size).length > 0
  const verdicts = noVerdicts()
  for (const { verdict } of rows) verdicts[verdict]++
  const durations = new Uint32Array(rows.map(({ durationMs }) => durationMs)).sort()
  const at = (share: number) => durations[Math.ceil(durations.length * share) - 1] ?? 0
  await context.deadline.pause()
  return {
    total: rows.length,
    hasOlder,
    verdicts,
    ...toBars(rows),
    latencyMs: { median: at(0.5), p95: at(0.95), p99: at(0.99), slowest: at(1) },
    ...(await tallyDenials(context, (rows[0]?.seq ?? 0) + 1, rows.length - verdicts.allow)),
  }
}
