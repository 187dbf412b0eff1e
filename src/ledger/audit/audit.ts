import { KEYS_LEDGER } from '../../protocol/facts.js'
import type { Connection, Database } from '../../store/database.js'
import { selectEntryCounts, selectLedgerNames, selectOrphans } from '../../store/queries/ledger-audit.js'
import { findSigner } from '../key-file.js'
import { reportExtra } from './compare.js'
import { Decisions } from './decisions.js'
import { auditProject } from './projects.js'
import { type AuditFinding, AuditFindings, MAX_FINDINGS } from './report.js'
import { auditRuns } from './runs.js'
import { auditTree, type NamedCheckpoint } from './tree.js'

export interface LedgerSummary {
  project: string
  entries: number
  sealed: number
  signed: number
  /** Of the sealed entries. */
  root: string
}

export interface AuditReport {
  ledgers: LedgerSummary[]
  runs: number
  findingCount: number
  /** The first 1,000. */
  findings: AuditFinding[]
}

export interface AuditOptions {
  keyFiles: readonly string[]
  /** Checkpoints that were saved earlier. */
  saved?: NamedCheckpoint[]
}

/** The project that a checkpoint's origin names. */
export const projectIn = (note: string): string | undefined => /^source-recheck\/\w+\/(\S+)\n/.exec(note)?.[1]

async function auditView(view: Connection, { keyFiles, saved = [] }: AuditOptions): Promise<AuditReport> {
  const signer = await findSigner(view, keyFiles)
  const findings = new AuditFindings()
  const decisions = new Decisions(view, findings)
  const counts = new Map((await selectEntryCounts(view, {})).map((count) => [count.project, count]))
  const named = (await selectLedgerNames(view, {})).map(({ project }) => project)
  const projectsOfSaved = saved.map(({ note }) => projectIn(note) ?? 'default')
  const ledgers: LedgerSummary[] = []
  for (const project of new Set([KEYS_LEDGER, 'default', ...named, ...counts.keys(), ...projectsOfSaved])) {
    const { entries = 0, sealed = 0 } = counts.get(project) ?? {}
    const own = saved.filter((_, index) => projectsOfSaved[index] === project)
    const tree = await auditTree({ view, findings, signer, project, sealed, saved: own })
    await auditProject(view, findings, decisions, project)
    if (entries > 0) ledgers.push({ project, entries, sealed, ...tree })
  }
  const runs = await auditRuns(view, findings, decisions)
  await decisions.findExtra()
  for await (const [table, row] of selectOrphans(view, MAX_FINDINGS)) reportExtra(findings, table, row)
  return { ledgers, runs, findingCount: findings.count, findings: findings.listed }
}

/** Checks one unchanging view of a store, so it is safe beside a running server. It writes nothing. */
export const audit = (store: Database, options: AuditOptions): Promise<AuditReport> =>
  store.snapshot((view) => auditView(view, options))
