import type * as wire from '../protocol/types.js'

export type Consumer = wire.Consumer
export type Item = wire.Item
export type Ref = wire.Ref
export type Source = wire.Source
export type StepRecord = wire.Step
export type Reason = Omit<wire.Reason, 'code'> & { code: wire.Reason['code'] | 'gateway_unavailable' }
export type Decision = Omit<wire.Decision, 'reasons'> & { reasons: Reason[] }
export type OnChange = wire.OnChange

/** A step's output with the id of that step. It survives JSON. */
export interface Handle<T = unknown> {
  value: T
  step: string
}

/**
 * A handle, or only a step's id. With an id the lineage is checked, but not your copy of the output. With `unfinished`
 * the step may be open or failed: use that for its error, or for state that it saved.
 */
export type Use = Handle | { stepId: string; unfinished?: boolean }
export type Uses = readonly Use[] | 'all'

export interface ConnectOptions {
  url: string | URL
  key: string
  /** Default `default`. */
  project?: string
  fetch?: (request: Request) => Promise<Response>
  /** How long one try may take. Default 4,000. */
  timeoutMs?: number
  /** Further tries after a retryable denial. Default 2. */
  retries?: number
}

export interface RunOptions {
  id?: string
  actor: string
  origin?: 'user' | 'automated'
  labels?: Record<string, string>
  /** Aborts all that is done through the returned object. */
  signal?: AbortSignal
}

export interface GateOptions {
  consumer?: Consumer
  /**
   * Who is shown the output besides the run's actor, at most 100. Each must have the right to every source. A step's
   * audience also binds all that it takes in later, and the steps that start in its body.
   */
  audience?: readonly string[] | undefined
  signal?: AbortSignal
}

export interface StepOptions extends GateOptions {
  uses: Uses
  /**
   * With `reread` the step starts although sources behind `uses` have changed. It is for model calls alone, and each
   * call must include what `step.reread()` gives. Default `deny`.
   */
  onChange?: OnChange | undefined
  /**
   * For a rereading step: what the body also sees, and `uses` leave out since they descend from it. A step that is started
   * in the body lists these, because a step that has caught up would hide their changes from it.
   */
  implied?: readonly Use[] | undefined
  /**
   * For ids that a model chose. In this step and its inner ones, reading a source that is missing, hidden or unreadable
   * throws one and the same plain error, which is no denial: see `isNotFound`.
   */
  reportNotFound?: boolean | undefined
}

export interface CallOptions {
  /** A string or JSON. Only its hash is sent. */
  prompt: unknown
  /** Default: all that the step has read or resolved. */
  included?: readonly Item[]
  /** Default: the references that the step has resolved. */
  offered?: readonly Source[]
  model?: string
  /** What the person typed in this turn. Only its hash is sent. */
  userInput?: string
}

export type Query =
  | { sources: readonly Ref[]; audience?: readonly string[] | undefined }
  | { provider: string; goal: string; limit?: number; audience?: readonly string[] | undefined }

export interface Resolved {
  items: Item[]
  references: Source[]
  rejected: Reason[]
}

/** As the adapters take them. */
export interface RereadOptions {
  /** With `reread` a model call goes on after a change, and is shown the current text. Default `deny`. */
  onChange?: OnChange | undefined
  /** The most bytes of changed sources that a prompt takes. The turns that need more are cut. Default 100,000. */
  maxRereadBytes?: number | undefined
}

export interface FilterOptions {
  /** Keeps only what all of these may see too. */
  audience?: readonly string[] | undefined
  signal?: AbortSignal
  /** Drops only what a gate would really deny. In a project in `observe` mode, that is what the project enforces. */
  onlyEnforced?: boolean | undefined
  /**
   * With `reread` it keeps what a rereading step could start on. What it keeps may then be outdated, and joins no step's
   * lineage: list it in the `uses` of such a step.
   */
  onChange?: OnChange | undefined
  /** With `reread`: the most bytes of changed sources that fit a prompt. What needs more is dropped. Default 100,000. */
  maxRereadBytes?: number | undefined
}

export interface Filtered<U extends Use = Use> {
  fresh: U[]
  dropped: U[]
  /** For each entry of `dropped`, why it was dropped. */
  reasons: Reason[][]
  /** With `onChange: 'reread'`: the changed sources behind `fresh`. */
  changed?: Source[]
}

export interface Repair {
  /** The steps to run again, parents first. */
  redo: Decision['redo']
  /** Ids of the steps whose handles are of no more use. */
  drop: string[]
}

export interface Client {
  /** Creates the run, or attaches to the one with that id. */
  run(options: RunOptions): Promise<Run>
}

/** The checks before a consumption. Inside a step's body, what passes joins that step's lineage. */
export interface Gates {
  use<T>(handle: Handle<T>, options?: GateOptions): Promise<T>
  gate(uses: Uses, options?: GateOptions): Promise<Decision>
  filter<U extends Use>(uses: readonly U[], options?: FilterOptions): Promise<Filtered<U>>
}

export interface Run extends Gates {
  readonly id: string
  readonly actor: string
  /** Runs `body` only if the gate allows `uses`, and binds what it returns. */
  step<T>(name: string, options: StepOptions, body: (step: Step) => T): Promise<Handle<Awaited<T>>>
  /** As `step`, for work that is not one function. The caller must `finish` or `fail` it. */
  start(name: string, options: StepOptions): Promise<OpenStep>
  /** Every step of the run, discarded ones too. */
  steps(): Promise<StepRecord[]>
  /** Answers with the ids of these steps and their descendants. */
  discard(stepIds: readonly string[]): Promise<string[]>
  /** Discards what a denial lists in `redo`. */
  repair(denial: { decision: Decision }): Promise<Repair>
  end(): Promise<void>
}

export interface Attempt {
  readonly id: string
  /** Opens an offered reference, and records it. */
  evidence(source: Source): Promise<Item>
}

export interface OpenAttempt extends Attempt {
  /** The first call counts. */
  settle(delivery: 'responded' | 'failed' | 'unknown'): Promise<void>
}

export interface Step extends Gates {
  readonly id: string
  readonly signal: AbortSignal | undefined
  read(ref: Ref): Promise<Item>
  read(refs: readonly Ref[]): Promise<Item[]>
  read(refs: readonly Ref[], options: { partial: true }): Promise<{ items: Item[]; rejected: Reason[] }>
  /** Candidates join the lineage unless a later call's `included` leaves them out. */
  resolve(query: Query): Promise<Resolved>
  /** Passes the gate, records the manifest, runs `send`, and settles the attempt. */
  call<T>(options: CallOptions, send: (attempt: Attempt) => T): Promise<Awaited<T>>
  /** As `call`, settled when the stream ends. Iterate over it, with or without `await`. */
  stream<T>(
    options: CallOptions,
    send: (attempt: Attempt) => AsyncIterable<T> | PromiseLike<AsyncIterable<T>>,
  ): Promise<AsyncIterableIterator<T>> & AsyncIterable<T>
  /** Announces the step's own edit (`null` deletes), then runs `save`. Without `save`, write afterwards. */
  write(source: Source, content: string | Uint8Array | null, save?: () => unknown): Promise<void>
  /**
   * Takes whatever changes in these sources while `work` runs as the step's own edit. `{ provider }` means all of that
   * provider in the step's lineage. Someone else's edit in that time can't be told apart.
   */
  mutate<T>(sources: readonly Source[] | { provider: string }, work: () => T): Promise<Awaited<T>>
  /**
   * In a step with `onChange: 'reread'`: reads the sources that have changed, for the prompt. With `maxBytes` it gives
   * only the texts that fit, and the others then deny the call.
   */
  reread(options?: { maxBytes?: number | undefined }): Promise<Item[]>
  /** Names sources that the output cites, from which the step's drift is computed. */
  cite(sources: readonly Source[]): void
}

export interface OpenStep extends Step {
  /** As `call`, but the caller sends the prompt and settles. */
  attempt(options: CallOptions): Promise<OpenAttempt>
  /** Runs `body` as a part of this step's body. */
  within<T>(body: () => T): Promise<Awaited<T>>
  /** Records all that the body has been handed so far. Await it before you save state that can outlive a crash. */
  flush(): Promise<void>
  /** Binds the output. Throws if the step ends `unbound`. */
  finish<T>(value: T): Promise<Handle<T>>
  /** Closes the step, and its unsettled attempts, as failed. Never throws. */
  fail(): Promise<void>
}
