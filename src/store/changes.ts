// The one way from a ledger entry to the tables. The store applies these changes, and an audit can replay them.
import type { Insertable, Updateable } from 'kysely'
import { canonicalJson } from '../protocol/digest.js'
import type { Edge, Entry, Receipt, StepFact, StepRecord } from '../protocol/facts.js'
import type { Project } from '../protocol/types.js'
import type { Value } from './database.js'
import type { Tables } from './tables.js'

type Cells = Record<string, Value>

/** `key` is one column that names one row. */
export type Change =
  | { type: 'insert'; table: keyof Tables; row: Cells }
  | { type: 'update'; table: keyof Tables; key: Cells; set: Cells }
  | { type: 'delete'; table: keyof Tables; key: Cells }

type Whole<Table extends keyof Tables> = Required<Omit<Insertable<Tables[Table]>, 'seq' | 'version'>>
type Part<Table extends keyof Tables> = Updateable<Tables[Table]>

const insert = <Table extends keyof Tables>(table: Table, row: Whole<Table>): Change => ({
  type: 'insert',
  table,
  row: row as Cells,
})

const update = <Table extends keyof Tables>(table: Table, key: Part<Table>, set: Part<Table>): Change => ({
  type: 'update',
  table,
  key: key as Cells,
  set: set as Cells,
})

const insertEdges = ({ run, step, record }: StepRecord, edges: Edge[]): Change[] =>
  edges.map((edge, position) =>
    insert('edges', {
      step,
      record,
      position,
      run,
      parent: null,
      throughStep: null,
      throughDiscard: null,
      fault: null,
      ...edge,
    }),
  )

const versionCells = (receipt: Receipt) => ({
  matchMode: receipt.match === 'passage' ? 'exact' : receipt.match,
  passage: receipt.match === 'passage' ? (receipt.passage ?? '') : null,
  revision: receipt.revision ?? null,
  sourceHash: receipt.sourceHash ?? null,
  inputSha256: receipt.inputSha256 ?? null,
  rangeStart: receipt.range?.start ?? null,
  rangeEnd: receipt.range?.end ?? null,
})

const insertReceipts = (entry: Entry & StepRecord & { attempt?: string | undefined; receipts: Receipt[] }): Change[] =>
  entry.receipts.map((receipt, position) =>
    insert('receipts', {
      step: entry.step,
      record: entry.record,
      position,
      project: entry.project,
      attempt: entry.attempt ?? null,
      kind: receipt.kind,
      provider: receipt.provider,
      sourceId: receipt.id,
      ...versionCells(receipt),
    }),
  )

function stepChanges(entry: Entry & StepFact, createdAt: number): Change[] {
  const { project, run, step, record } = entry
  const updateStep = (set: Part<'steps'> = {}) => update('steps', { uid: step }, { recordCount: record, ...set })
  switch (entry.kind) {
    case 'step.started': {
      const { id, name, ordinal, epoch, requestSha256, onChange = null } = entry
      const unfinished = {
        closedAfter: null,
        discardNo: null,
        finishSha256: null,
        outputSha256: null,
        cited: null,
        citedOutside: null,
      }
      return [
        insert('steps', {
          uid: step,
          project,
          id,
          run,
          ordinal,
          name,
          status: 'open',
          epoch,
          requestSha256,
          onChange,
          audience: entry.audience ? canonicalJson(entry.audience) : null,
          recordCount: record,
          createdAt,
          ...unfinished,
        }),
        update('runs', { uid: run }, { stepCount: ordinal }),
        ...insertEdges(entry, entry.uses),
      ]
    }
    case 'step.used':
      return [updateStep(), ...insertEdges(entry, entry.uses)]
    case 'step.read':
      return [updateStep(), ...insertReceipts(entry)]
    case 'step.wrote': {
      const { source, fromHash, toHash, mutation = null } = entry
      return [
        updateStep(),
        insert('writes', { step, record, provider: source.provider, sourceId: source.id, fromHash, toHash, mutation }),
      ]
    }
    case 'mutation.started': {
      const sources = canonicalJson(entry.sources)
      return [
        updateStep(),
        insert('mutations', { id: entry.mutation, project, step, sources, outcome: null, createdAt }),
      ]
    }
    case 'mutation.ended': {
      const { mutation: id, changed, deleted } = entry
      return [updateStep(), update('mutations', { id }, { outcome: canonicalJson({ changed, deleted }) })]
    }
    case 'attempt.started': {
      const { attempt: uid, id, promptSha256, model = null, userInputSha256 = null, requestSha256 } = entry
      const manifest = {
        uid,
        project,
        id,
        step,
        record,
        promptSha256,
        model,
        userInputSha256,
        requestSha256,
        createdAt,
      }
      return [
        updateStep(),
        insert('contextManifests', { ...manifest, delivery: 'attempted' }),
        ...insertReceipts(entry),
      ]
    }
    case 'attempt.settled':
      return [updateStep(), update('contextManifests', { uid: entry.attempt }, { delivery: entry.delivery })]
    case 'step.finished': {
      const { status, closedAfter, requestSha256: finishSha256, outputSha256 = null, cites } = entry
      return [
        updateStep({
          status,
          closedAfter,
          finishSha256,
          outputSha256,
          cited: cites?.total ?? null,
          citedOutside: cites?.outside ?? null,
        }),
      ]
    }
    case 'step.cut':
      return [updateStep({ status: 'failed', closedAfter: entry.closedAfter })]
    case 'step.discarded': {
      const { closedAfter, discardNo } = entry
      return [
        updateStep({ status: 'discarded', closedAfter, discardNo }),
        update('runs', { uid: run }, { discardCount: discardNo }),
      ]
    }
  }
}

const settingsCells = ({ status, mode, epoch, enforce = [] }: Omit<Project, 'id'>) => ({
  status,
  mode,
  epoch,
  enforce: enforce.length > 0 ? canonicalJson(enforce) : null,
})

export function changesOf(entry: Entry): Change[] {
  const { project } = entry
  const createdAt = Date.parse(entry.at)
  switch (entry.kind) {
    case 'project.created':
      return [insert('projects', { id: project, ...settingsCells(entry) })]
    case 'project.changed':
      return [update('projects', { id: project }, settingsCells(entry))]
    case 'revocation.added': {
      const { id, actor = null, source } = entry
      return [
        insert('revocations', {
          id,
          project,
          actor,
          provider: source?.provider ?? null,
          sourceId: source?.id ?? null,
          createdAt,
        }),
      ]
    }
    case 'revocation.removed':
      return [{ type: 'delete', table: 'revocations', key: { id: entry.id } }]
    case 'revocation.erased':
      return []
    case 'member.added':
      return [{ type: 'insert', table: 'members', row: { id: entry.id, project, ...entry.link } }]
    case 'member.erased':
      return [{ type: 'delete', table: 'members', key: { id: entry.id } }]
    case 'key.created': {
      const { id, keySha256, role, projects } = entry
      return [
        insert('apiKeys', { id, keySha256, role, projects: projects ? canonicalJson(projects) : null, createdAt }),
      ]
    }
    case 'key.deleted':
      return [{ type: 'delete', table: 'apiKeys', key: { id: entry.id } }]
    case 'run.started': {
      const { run: uid, id, actor, origin, labels } = entry
      const empty = { stepCount: 0, discardCount: 0, refusals: null }
      return [
        insert('runs', {
          uid,
          project,
          id,
          actor,
          origin,
          status: 'running',
          labels: canonicalJson(labels),
          createdAt,
          ...empty,
        }),
      ]
    }
    case 'run.closed':
      return [update('runs', { uid: entry.run }, { status: entry.status })]
    case 'run.refusals':
      return [update('runs', { uid: entry.run }, { refusals: canonicalJson(entry.refusals) })]
    case 'run.erased':
      return [
        { type: 'delete', table: 'runs', key: { uid: entry.run } },
        insert('erasures', { run: entry.run, project }),
      ]
    case 'decision': {
      const {
        id,
        run = null,
        runId = null,
        stepId = null,
        action,
        verdict,
        consumer,
        checkedSources,
        durationMs,
      } = entry
      const details = canonicalJson(entry.details)
      return [
        insert('decisions', {
          id,
          project,
          run,
          runId,
          stepId,
          action,
          verdict: verdict === 'allow' && entry.details.dropped ? 'filtered' : verdict,
          consumer,
          checkedSources,
          durationMs,
          details,
          createdAt,
        }),
      ]
    }
    default:
      return stepChanges(entry, createdAt)
  }
}
