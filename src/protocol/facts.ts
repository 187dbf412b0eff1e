// What the ledger records, and so a stored format. Every table is a projection of these facts (store/changes.ts).
// `run`, `step`, `attempt` and `parent` hold uids. An id that a caller chose is free again after an erasure;
// a uid never is, so nothing can take an erased step's place in a lineage.
// A member of an audience stands under an opaque id, also in a reason's `actor`.
import type { ReasonCode } from './reasons.js'
import type { Attempt, Consumer, Decision, Match, Project, Range, Role, Run, Source } from './types.js'

/** `'all'`: the run's steps up to the ordinal `throughStep`, less those taken by its first `throughDiscard` discards. */
export interface Watermark {
  throughStep: number
  throughDiscard: number
}

/** A parent, a watermark, or a faulty use that observe mode let through. */
export type Edge = { parent: string } | Watermark | { fault: ReasonCode }

export interface Receipt extends Source {
  kind: 'read' | 'included' | 'offered' | 'evidence'
  match: Match
  /** An offered reference has no version. */
  revision?: string | undefined
  sourceHash?: string | undefined
  inputSha256?: string | undefined
  range?: Range | undefined
  /** Only under `match: passage`. Without one, the whole source must match. */
  passage?: string | undefined
}

/** A source as it stood when a mutation began. */
export interface Standing extends Source {
  /** The hashes under which it is known: `null` if it did not exist, and a second one as for `writtenHash`. */
  hashes: (string | null)[]
  revision?: string | undefined
}

/** The kill switch's memory of one run. */
export interface Refusals {
  average: number
  recentMs: number[]
}

export type Action =
  | 'run'
  | 'step'
  | 'attempt'
  | 'gate'
  | 'filter'
  | 'resolve'
  | 'read'
  | 'evidence'
  | 'write'
  | 'mutation'
  | 'settle'
  | 'finish'

export type DecisionDetails = Pick<
  Decision,
  'reasons' | 'redo' | 'drop' | 'notices' | 'dropped' | 'excused' | 'audience'
> & {
  /** What the request itself used. */
  uses: Edge[]
  /** The name of the gated step, also of one that was denied and so never created. */
  stepName?: string | undefined
  /** A repeat of a long denial: the id of the run's decision that has its details. Here `reasons` and `notices` list only the codes. */
  asBefore?: string | undefined
}

/** A step's facts are numbered from 1 without gaps, so that a missing one shows. */
export interface StepRecord {
  run: string
  step: string
  record: number
}

export type StepFact = StepRecord &
  (
    | {
        kind: 'step.started'
        id: string
        name: string
        /** Counts the run's steps from 1 without gaps. */
        ordinal: number
        epoch: number
        requestSha256: string
        uses: Edge[]
        unfinished?: true | undefined
        onChange?: 'reread' | undefined
        audience?: string[] | undefined
      }
    /** With `unfinished`, here and in a start, some of the parents may have been open. */
    | { kind: 'step.used'; uses: Edge[]; unfinished?: true | undefined }
    | { kind: 'step.read'; attempt?: string | undefined; receipts: Receipt[] }
    /** With a `mutation` the link was observed; without one it was announced. */
    | { kind: 'step.wrote'; source: Source; fromHash: string | null; toHash: string | null; mutation?: string }
    | { kind: 'mutation.started'; mutation: string; sources: Standing[] }
    | { kind: 'mutation.ended'; mutation: string; changed: Source[]; deleted: Source[] }
    | {
        kind: 'attempt.started'
        attempt: string
        id: string
        promptSha256: string
        model?: string | undefined
        userInputSha256?: string | undefined
        requestSha256: string
        receipts: Receipt[]
      }
    | { kind: 'attempt.settled'; attempt: string; delivery: Attempt['delivery'] }
    | {
        kind: 'step.finished'
        status: 'succeeded' | 'failed' | 'unbound'
        /** How many steps the run had started by then. */
        closedAfter: number
        requestSha256: string
        outputSha256?: string | undefined
        cites?: { total: number; outside: number } | undefined
      }
    /** Closed by its run's end or halt. */
    | { kind: 'step.cut'; closedAfter: number }
    /** `discardNo` counts the run's discards from 1; the steps of one call share it. */
    | { kind: 'step.discarded'; closedAfter: number; discardNo: number }
  )

export type RunFact =
  | ({ kind: 'run.started'; run: string } & Pick<Run, 'id' | 'actor' | 'origin' | 'labels'>)
  | { kind: 'run.closed'; run: string; status: 'ended' | 'halted'; by: 'request' | 'kill_switch' }
  | { kind: 'run.refusals'; run: string; refusals: Refusals }
  /** A run's last entry, and the only one that keeps its body. `entries` counts those that lose theirs. */
  | { kind: 'run.erased'; run: string; entries: number; by: 'actor' | 'idleness' }

export interface DecisionFact {
  kind: 'decision'
  id: string
  run?: string | undefined
  runId?: string | undefined
  stepId?: string | undefined
  action: Action
  verdict: Decision['verdict']
  consumer: Consumer
  checkedSources: number
  durationMs: number
  details: DecisionDetails
}

export type ProjectFact =
  | ({ kind: 'project.created' | 'project.changed' } & Omit<Project, 'id'>)
  | { kind: 'revocation.added'; id: string; source?: Source; actor?: string }
  | { kind: 'revocation.removed'; id: string }
  /** The entry that added this lifted revocation has lost its body, whose SHA-256 was `digest`. */
  | { kind: 'revocation.erased'; id: string; digest: string }
  /** `link` goes to the table alone, and never into the ledger. `id` is its salted hash. */
  | { kind: 'member.added'; id: string; link?: { actor: string; salt: string } | undefined }
  | { kind: 'member.erased'; id: string }
  | { kind: 'key.created'; id: string; keySha256: string; role: Role; projects?: string[] | undefined }
  | { kind: 'key.deleted'; id: string }

export type Fact = StepFact | RunFact | DecisionFact | ProjectFact

/** A ledger entry's `body`, parsed. `at` is an RFC 3339 time. */
export type Entry = Fact & { project: string; at: string; salt: string }

/** Keys belong to no project, so they have a ledger of their own, under a name that no project can have. */
export const KEYS_LEDGER = '_keys'
