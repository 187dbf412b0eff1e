// Sends the stored messages, as standardwebhooks.com specifies.
import { Webhook } from 'standardwebhooks'
import type { Database } from '../store/database.js'
import { deleteMessage, type Message, postponeMessage, selectDueMessages } from '../store/queries/watch.js'

export interface Destination {
  url: string
  /** `whsec_` and base64. */
  secret: string
}

const [SECOND_MS, MINUTE_MS, HOUR_MS] = [1000, 60_000, 3_600_000]
const TIMEOUT_MS = 15 * SECOND_MS
/** A message is one replica's for this long. If that replica dies, another sends it again, under the same id. */
const LEASE_MS = MINUTE_MS
const MESSAGES_AT_ONCE = 8
const RETRY_PAUSES_MS = [
  5 * SECOND_MS,
  ...[1, 5, 30].map((minutes) => minutes * MINUTE_MS),
  ...[2, 5, 10, 14, 20, 24].map((hours) => hours * HOUR_MS),
]

export interface Courier {
  store: Database
  destination: Destination
  /** `isFinal`: the message has been given up. */
  onFailure(failure: { id: string; tries: number; cause: string; isFinal: boolean }): void
  now?: () => number
}

async function claimDue(store: Database, now: number): Promise<Message[]> {
  if ((await selectDueMessages(store.reader, { now, limit: 1 })).length === 0) return []
  return store.transaction([{ name: '_messages', exclusive: true }], async (tx) => {
    const due = await selectDueMessages(tx, { now, limit: MESSAGES_AT_ONCE })
    await Promise.all(due.map(({ seq, tries }) => postponeMessage(tx, { seq, tries, dueAt: now + LEASE_MS })))
    return due
  })
}

/** Returns why it failed, if it did. The URL may hold a secret, so the cause never quotes it. */
async function send({ url, secret }: Destination, { id, payload }: Message, stopping: AbortSignal) {
  const sentAt = new Date()
  const headers = {
    'content-type': 'application/json',
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(sentAt.getTime() / SECOND_MS)),
    'webhook-signature': new Webhook(secret).sign(id, sentAt, payload),
  }
  const request = new AbortController()
  const abort = () => request.abort()
  const timer = setTimeout(abort, TIMEOUT_MS)
  stopping.addEventListener('abort', abort)
  try {
    // A redirect would let the receiver choose another destination.
    const response = await fetch(url, {
      method: 'POST',
      headers,
      body: payload,
      redirect: 'manual',
      signal: request.signal,
    })
    await response.body?.cancel()
    return response.ok ? undefined : `status ${response.status}`
  } catch (error) {
    return request.signal.aborted
      ? 'no answer in time'
      : ((error as { cause?: { code?: string } }).cause?.code ?? 'no connection')
  } finally {
    clearTimeout(timer)
    stopping.removeEventListener('abort', abort)
  }
}

export async function deliverDue(courier: Courier, signal: AbortSignal): Promise<void> {
  const { store, destination, onFailure, now = Date.now } = courier

  async function deliver(message: Message): Promise<void> {
    const { id, seq } = message
    const cause = await send(destination, message, signal)
    if (cause !== undefined && signal.aborted) return
    const pauseMs = cause === undefined ? undefined : RETRY_PAUSES_MS[message.tries]
    const tries = message.tries + 1
    await store.transaction<unknown>([], (tx) =>
      pauseMs === undefined ? deleteMessage(tx, { seq }) : postponeMessage(tx, { seq, tries, dueAt: now() + pauseMs }),
    )
    if (cause !== undefined) onFailure({ id, tries, cause, isFinal: pauseMs === undefined })
  }

  for (let isFull = true; isFull && !signal.aborted; ) {
    const messages = await claimDue(store, now())
    if (!signal.aborted) await Promise.all(messages.map(deliver))
    isFull = messages.length === MESSAGES_AT_ONCE
  }
}
