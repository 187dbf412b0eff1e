// The SDK gives no messages for a call that throws, so the rounds that had finished travel with the error.
import type { ModelMessage } from 'ai'
import * as ai from 'ai'
import { isRecord } from '../shared/values.js'

/** Kept beside the error and not on it, so that no logger or serialiser finds their text. */
const messagesByError = new WeakMap<object, readonly ModelMessage[]>()

export function withFinished(error: unknown, messages: readonly ModelMessage[]): unknown {
  if (isRecord(error)) messagesByError.set(error, messages)
  return error
}

/** The messages of the rounds that had finished when `error` ended a call. Append them to the history. */
export function finishedMessages(error: unknown): ModelMessage[] {
  const thrown = ai.RetryError.isInstance(error) ? error.lastError : error
  return [...((isRecord(thrown) && messagesByError.get(thrown)) || [])]
}
