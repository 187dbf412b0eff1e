import { Denial } from '../../protocol/errors.js'
import type { Action } from '../../protocol/facts.js'
import type { Decision, Reason } from '../../protocol/types.js'
import { type Caller, Deadline } from '../../runtime/deadline.js'
import { StoreError } from '../../store/database.js'
import type { Write } from '../../store/write.js'
import type { Runtime } from './runtime.js'

/** One request to one project. */
export interface RequestContext extends Runtime {
  project: string
  deadline: Deadline
  /** What a denial can still say if the store fails. */
  known: { action?: Action } & Partial<Pick<Decision, 'consumer' | 'reasons' | 'redo' | 'drop'>>
  /** Rejects if the caller's key is no longer good. It may be looked up while the run's state is read. */
  keyCheck?: Promise<void> | undefined
  /** How much work it is, in steps and receipts, once that is known. */
  weight?: number
  /** Run when the request's work has ended. */
  cleanups: (() => void)[]
}

const STORE_UNAVAILABLE: Reason = { code: 'store_unavailable', detail: 'The store failed, or did not answer in time.' }

/** A denial that is not in the store, and so has no id. */
export function unrecordedDenial(
  { project, deadline, known, onDecision }: RequestContext,
  ...reasons: Reason[]
): Denial {
  const denial = new Denial({
    id: null,
    verdict: 'deny',
    consumer: known.consumer ?? 'prompt',
    checkedSources: 0,
    reasons: [...(known.reasons ?? []), ...reasons],
    redo: known.redo ?? [],
    drop: known.drop ?? [],
    durationMs: Math.round(deadline.elapsedMs),
  })
  onDecision?.({ project, action: known.action, decision: denial.decision })
  return denial
}

interface ContextOptions {
  project: string
  /** Aborts when the caller disconnects. */
  signal: Caller
  /** For work that is no check and may be long, such as a report. */
  timeoutMs?: number | undefined
}

/** Runs `work` under a deadline. Whatever hangs, this settles just after it; a failure of the store is a denial. */
export function withContext<Result>(
  runtime: Runtime,
  options: ContextOptions,
  work: (context: RequestContext) => Promise<Result>,
): Promise<Result> {
  return new Promise((resolve, reject) => {
    const deadline = new Deadline(options.timeoutMs ?? runtime.deadlineMs, options.signal, () => {
      deadline.close()
      reject(unrecordedDenial(context, STORE_UNAVAILABLE, deadline.reason))
    })
    // On Node 20, a spread with fields after it takes ten times as long.
    const context: RequestContext = Object.assign({}, runtime, {
      project: options.project,
      deadline,
      known: {},
      keyCheck: undefined,
      cleanups: [],
    })
    const fail = (error: unknown) => {
      if (!(error instanceof StoreError)) return reject(error)
      runtime.onStoreError?.(error)
      if (!deadline.closed) reject(unrecordedDenial(context, STORE_UNAVAILABLE))
    }
    void work(context)
      .then(resolve, fail)
      .finally(() => {
        deadline.close()
        for (const cleanup of context.cleanups) cleanup()
      })
  })
}

type ProjectWrite<Result> = Omit<Write<Result>, 'project'>

export async function write<Result>(context: RequestContext, change: ProjectWrite<Result>): Promise<Result> {
  await context.keyCheck
  return context.store.write({ project: context.project, abandoned: () => context.deadline.closed, ...change })
}
