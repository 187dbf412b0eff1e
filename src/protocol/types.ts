// The API's shapes as plain types, which the published types are made of. shapes.ts has their schemas.
// They are aliases rather than interfaces, since only an alias can be assigned to a JSON or `Record` type.
import type { ReasonCode } from './reasons.js'

/** UTF-8 byte offsets. The end is exclusive. */
export type Range = { start: number; end: number }

export type Source = { provider: string; id: string }

/** A source, or a part of one. */
export type Ref = {
  provider: string
  id: string
  range?: Range | undefined
  /** Stands for the range of its first occurrence. */
  quote?: string | undefined
  /** From when the source was indexed. Any other version is `source_changed`, unless `match: passage` finds the part in it. */
  sourceHash?: string | undefined
  /** From an Item, along with its `range` and `sourceHash`. */
  passage?: string | undefined
}

/** What was read of a source. */
export type Item = {
  provider: string
  id: string
  revision: string
  /** The SHA-256 of the whole source. */
  sourceHash: string
  /** The SHA-256 of the part in `text` or `base64`. */
  inputSha256: string
  range?: Range | undefined
  /** Under `match: passage`: how to find the lines around `range` in a later version. Send it back as it is. */
  passage?: string | undefined
  text?: string | undefined
  base64?: string | undefined
  mediaType?: string | undefined
}

export type Use =
  | { step: string; outputSha256?: string | undefined }
  | { name: string; outputSha256: string }
  | { step: string; unfinished: true }

export type Uses = Use[] | 'all'

export type Consumer = 'prompt' | 'judge' | 'interpolation' | 'blackboard' | 'resume' | 'recall' | 'tool'

/** Strictest first. */
export type Match = 'exact' | 'passage' | 'access'

export type OnChange = 'deny' | 'reread'

export type Reason = {
  code: ReasonCode
  source?: Source | undefined
  /** The ids of the steps that hold the fault. */
  steps?: string[] | undefined
  /** The member of the audience whom it concerns. Absent for the run's actor. */
  actor?: string | undefined
  detail: string
}

/** A source that has changed, and why that did not count. */
export type Excuse = { source: Source; by: 'passage' | 'reread' | 'own_edit' }

export type Decision = {
  /** `null` if the decision could not be recorded. */
  id: string | null
  verdict: 'allow' | 'deny' | 'would_deny'
  consumer: Consumer
  checkedSources: number
  reasons: Reason[]
  /** The steps of this run to run again, parents first. */
  redo: { step: string; name: string }[]
  /** The ids of other runs' steps to leave out. */
  drop: string[]
  durationMs: number
  /** Faults that did not deny: what `filter` dropped, and what a rereading step has yet to read. */
  notices?: Reason[] | undefined
  /** The ids of the steps whose outputs a filter found stale. */
  dropped?: string[] | undefined
  /** Up to 100 of each kind. */
  excused?: Excuse[] | undefined
  /** Whose rights counted besides the actor's. An erased member shows as an opaque id. */
  audience?: string[] | undefined
  run?: string | undefined
  step?: string | undefined
  createdAt?: string | undefined
}

export type Project = {
  id: string
  status: 'active' | 'archived'
  mode: 'enforce' | 'observe'
  epoch: number
  /** The reasons that deny in `observe` mode too. */
  enforce?: ReasonCode[] | undefined
}

export type Run = {
  id: string
  actor: string
  origin: 'user' | 'automated'
  status: 'running' | 'ended' | 'halted'
  labels: Record<string, string>
  createdAt: string
}

export type Step = {
  id: string
  run: string
  name: string
  status: 'open' | 'succeeded' | 'failed' | 'unbound' | 'discarded'
  outputSha256?: string | undefined
  drift?: number | undefined
  /** Absent for `deny`. */
  onChange?: 'reread' | undefined
  /** An erased member shows as an opaque id. */
  audience?: string[] | undefined
  createdAt: string
}

export type Attempt = {
  id: string
  step: string
  delivery: 'attempted' | 'responded' | 'failed' | 'unknown'
  promptSha256: string
  model?: string | undefined
  userInputSha256?: string | undefined
  included: Item[]
  offered: Source[]
  evidence: Item[]
}

export type Write = { step: string; source: Source; from: string | null; sourceHash: string | null }

export type Mutation = { id: string; step: string; sources: Source[] }

export type FilterResult = {
  fresh: boolean
  reasons: Reason[]
  /** What a gate over this use would answer, in the project's mode. */
  verdict: Decision['verdict']
  /** With `onChange: 'reread'`: the changed sources behind this use. */
  notices?: Reason[] | undefined
}

export type Revocation = { id: string; source?: Source | undefined; actor?: string | undefined; createdAt: string }

/** `otherOutputs` are the steps of runs that stay, which would become unusable. The last two count whose they are. */
export type ErasurePreview = { runs: number; otherOutputs: number; otherRuns: number; otherActors: number }

export type Role = 'viewer' | 'engine' | 'admin'

export type Key = { id: string; role: Role; projects?: string[] | undefined; createdAt: string }

export interface Replies {
  project: { project: Project }
  run: { run: Run }
  runs: { runs: Run[]; next: string | null }
  resolve: { items: Item[]; references: Source[]; rejected: Reason[] }
  startedStep: { step: Step; decision: Decision }
  step: { step: Step }
  steps: { steps: Step[]; next: string | null }
  read: { items: Item[]; rejected: Reason[] }
  startedAttempt: { attempt: Attempt; decision: Decision }
  attempt: { attempt: Attempt }
  evidence: { item: Item }
  write: { write: Write }
  mutation: { mutation: Mutation }
  /** `deleted` is a part of `changed`. */
  endedMutation: { changed: Source[]; deleted: Source[] }
  decision: { decision: Decision }
  decisions: { decisions: Decision[]; next: string | null }
  filter: { decision: Decision; results: FilterResult[] }
  discard: { discarded: string[] }
  revocation: { revocation: Revocation }
  revocations: { revocations: Revocation[]; next: string | null }
  erase: { erasedRuns: number; wouldErase?: ErasurePreview | undefined }
  newKey: { id: string; key: string }
  keys: { keys: Key[]; next: string | null }
  problem: {
    title: string
    status: number
    code: string
    detail: string
    retryable?: boolean | undefined
    decision?: Decision | undefined
  }
}

export type Reply<Name extends keyof Replies> = Replies[Name]
