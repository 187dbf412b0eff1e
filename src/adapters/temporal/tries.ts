// A heartbeat's details outlive their try: Temporal hands them to the next one.
import type { ActivityInterceptorsFactory } from '@temporalio/worker'
import { discardCrashed, unknownHandle } from '../../client/adapter.js'
import type { OpenStep, Run, Use } from '../../client/index.js'
import { ignore, isRecord } from '../shared/values.js'

export type Context = Parameters<ActivityInterceptorsFactory>[0]

/** What this try uses of the earlier ones under `name`. If it starts from nothing, they are discarded. */
export async function takeOverFromEarlierTries(run: Run, { info }: Context, name: string): Promise<Use[]> {
  // Not by the count of attempts: resetting an activity starts that again, and may keep the details.
  if (info.heartbeatDetails !== undefined) {
    const tries = (await run.steps()).filter((step) => step.name === name && step.status !== 'discarded')
    return tries.length > 0 ? tries.map(({ id }) => ({ stepId: id, unfinished: true })) : [unknownHandle('heartbeat')]
  }
  // A local activity's count starts again when its worker is lost.
  if (info.attempt > 1 || info.isLocal) await discardCrashed(run, await run.steps(), name)
  return []
}

/** A copy of the lists and plain objects. Instances stay as they are, for the payload converter. */
function snapshot(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(snapshot)
  if (!isRecord(value) || Object.getPrototypeOf(value) !== Object.prototype || 'toJSON' in value) return value
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, snapshot(each)]))
}

/**
 * Holds a heartbeat's details back until the store has all that the step has seen, and drops them if that fails. Answers
 * with a function that waits for those still held.
 */
export function recordBeforeHeartbeats(context: Context, step: OpenStep): () => Promise<void> {
  const { heartbeat } = context
  let sending: Promise<void> | undefined
  let latest: { details: unknown } | undefined

  async function sendLatest(): Promise<void> {
    while (latest) {
      const { details } = latest
      latest = undefined
      const recording = details === undefined ? Promise.resolve() : step.flush()
      await recording.then(() => heartbeat(details)).catch(ignore)
    }
    sending = undefined
  }

  // Temporal has no interceptor for heartbeats. The context belongs to this one try.
  Object.assign(context, {
    heartbeat(details?: unknown) {
      latest = { details: snapshot(details) }
      sending ??= sendLatest()
    },
  })
  return async () => await sending
}
