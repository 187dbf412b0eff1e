// Sends the stored messages that are due, and schedules their next try.
import type { Database } from '../store/database.js'
import { deleteMessage, type Message, postponeMessage, selectDueMessages } from '../store/queries/watch.js'
import { type Destination, type SendFailure, send } from './send.js'
import { GONE, retryAfterMs, type Throttle, withJitter } from './throttle.js'

const [SECOND_MS, MINUTE_MS, HOUR_MS] = [1000, 60_000, 3_600_000]
/** A replica claims a message for this long. If that replica dies, another sends it again, under the same id. */
const LEASE_MS = MINUTE_MS
const RETRY_PAUSES_MS = [
  5 * SECOND_MS,
  ...[1, 5, 30].map((minutes) => minutes * MINUTE_MS),
  ...[2, 5, 10, 14, 20, 24].map((hours) => hours * HOUR_MS),
]

export interface DeliveryOptions {
  store: Database
  destination: Destination
  throttle: Throttle
  /** `isFinal`: the message has been given up. `isGone`: the receiver wants no more messages. */
  onFailure(failure: { id: string; tries: number; cause: string; isFinal: boolean; isGone: boolean }): void
  now?: () => number
}

async function claimDue(store: Database, now: number, limit: number): Promise<Message[]> {
  if (limit === 0 || (await selectDueMessages(store.reader, { now, limit: 1 })).length === 0) return []
  return store.transaction([{ name: '_messages', exclusive: true }], async (tx) => {
    const due = await selectDueMessages(tx, { now, limit })
    await Promise.all(due.map(({ seq, tries }) => postponeMessage(tx, { seq, tries, dueAt: now + LEASE_MS })))
    return due
  })
}

/** Undefined after the last try. */
function pauseAfter(failure: SendFailure, { tries }: Message, nowMs: number): number | undefined {
  // After 410 Gone the message stays due, to be sent once the operator has configured another webhook.
  if (failure.status === GONE) return 0
  const pauseMs = RETRY_PAUSES_MS[tries]
  return pauseMs && Math.max(withJitter(pauseMs), retryAfterMs(failure, nowMs))
}

export async function deliverDue(options: DeliveryOptions, signal: AbortSignal): Promise<void> {
  const { store, destination, throttle, onFailure, now = Date.now } = options

  async function deliver(message: Message, failures: SendFailure[]): Promise<void> {
    const { id, seq } = message
    const failure = await send(destination, message, signal)
    if (failure && signal.aborted) return
    if (failure) failures.push(failure)
    const pauseMs = failure && pauseAfter(failure, message, now())
    const isGone = failure?.status === GONE
    const tries = message.tries + (isGone ? 0 : 1)
    await store.transaction<unknown>([], (tx) =>
      pauseMs === undefined ? deleteMessage(tx, { seq }) : postponeMessage(tx, { seq, tries, dueAt: now() + pauseMs }),
    )
    if (failure) onFailure({ id, tries, cause: failure.cause, isFinal: pauseMs === undefined, isGone })
  }

  for (let isFull = true; isFull && !signal.aborted; ) {
    const limit = throttle.allowance(now())
    const messages = await claimDue(store, now(), limit)
    if (messages.length === 0 || signal.aborted) return
    const failures: SendFailure[] = []
    await Promise.all(messages.map((message) => deliver(message, failures))).finally(() =>
      throttle.noteFailures(failures, now()),
    )
    isFull = messages.length === limit
  }
}
