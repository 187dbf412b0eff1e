// The rows of the newest schema. SQL spells these names in snake_case. Times are milliseconds since 1970.
import type { Generated, Selectable } from 'kysely'
import type { Action, Receipt } from '../protocol/facts.js'
import type { ReasonCode } from '../protocol/reasons.js'
import type { Attempt, Consumer, Decision, Match, Project, Role, Run, Step } from '../protocol/types.js'

interface Listed {
  seq: Generated<number>
  createdAt: number
}

interface OfStep {
  step: string
  record: number
}

export interface Tables {
  schemaMigrations: { version: number }
  /** `version` moves with each change made under the project's exclusive lock. */
  projects: Omit<Project, 'enforce'> & { enforce: string | null; version: Generated<number> }
  apiKeys: Listed & { id: string; keySha256: string; role: Role; projects: string | null }
  revocations: Listed & {
    id: string
    project: string
    actor: string | null
    provider: string | null
    sourceId: string | null
  }
  runs: Listed &
    Pick<Run, 'id' | 'actor' | 'origin' | 'status'> & {
      uid: string
      project: string
      labels: string
      stepCount: number
      discardCount: number
      refusals: string | null
    }
  steps: Listed &
    Pick<Step, 'id' | 'name' | 'status'> & {
      uid: string
      project: string
      run: string
      ordinal: number
      epoch: number
      requestSha256: string
      recordCount: number
      closedAfter: number | null
      discardNo: number | null
      finishSha256: string | null
      outputSha256: string | null
      cited: number | null
      citedOutside: number | null
      onChange: 'reread' | null
      /** A JSON list of members' ids. */
      audience: string | null
    }
  /** The only link from an audience's opaque ids to names. Erasing the actor deletes it. */
  members: { id: string; project: string; actor: string; salt: string }
  edges: OfStep & {
    position: number
    run: string
    parent: string | null
    throughStep: number | null
    throughDiscard: number | null
    fault: ReasonCode | null
  }
  /** One row for each attempt. The manifest's entries are its receipts. */
  contextManifests: OfStep &
    Pick<Attempt, 'id' | 'delivery' | 'promptSha256'> & {
      uid: string
      project: string
      model: string | null
      userInputSha256: string | null
      requestSha256: string
      createdAt: number
    }
  receipts: OfStep & {
    position: number
    project: string
    attempt: string | null
    kind: Receipt['kind']
    provider: string
    sourceId: string
    matchMode: Exclude<Match, 'passage'>
    /**
     * Set under `match: passage`, and empty where the whole source must match. `matchMode` then says `exact`, which is
     * all that its constraint takes, and is the safe reading for a replica of 0.1.0.
     */
    passage: string | null
    revision: string | null
    sourceHash: string | null
    inputSha256: string | null
    rangeStart: number | null
    rangeEnd: number | null
  }
  writes: OfStep & {
    provider: string
    sourceId: string
    fromHash: string | null
    toHash: string | null
    mutation: string | null
  }
  /** `sources` is JSON of `Standing[]`. `outcome` is JSON of what changed, once the mutation has ended. */
  mutations: { id: string; project: string; step: string; sources: string; outcome: string | null; createdAt: number }
  decisions: Listed & {
    id: string
    project: string
    run: string | null
    runId: string | null
    stepId: string | null
    action: Action
    /** `filtered` is the allow of a filter that dropped something. So the index of all that is no `allow` holds it. */
    verdict: Decision['verdict'] | 'filtered'
    consumer: Consumer
    checkedSources: number
    durationMs: number
    /** JSON of DecisionDetails. */
    details: string
  }
  ledgerEntries: Listed & {
    project: string
    run: string | null
    body: string | null
    leaf: string
    /** Null until the entry is sealed. */
    leafIndex: Generated<number | null>
  }
  /** The tree of a ledger's sealed entries, and its newest signed checkpoint. */
  ledgerHeads: { project: string; size: number; root: string; signedSize: number; checkpoint: string | null }
  /** The hash of the 2^level leaves from position * 2^level. The lowest levels are not stored. */
  ledgerNodes: { project: string; level: number; position: number; hash: string }
  /** Runs that are erased, and whose records are still being deleted. */
  erasures: { run: string; project: string }
  watchSweeps: { scheduledAt: number }
  /** What the operator has been told of a run. `faults` is a JSON list of digests. */
  watchRuns: { run: string; faults: string; haltTold: 0 | 1 }
  /** Webhook messages that are not delivered yet. */
  watchMessages: { seq: Generated<number>; id: string; run: string; payload: string; tries: number; dueAt: number }
}

export type Row<Table extends keyof Tables> = Selectable<Tables[Table]>
