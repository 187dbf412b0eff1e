// A hook may shorten a tool's result or sum up the history. What it wrote then stands in the messages without a stamp,
// so the step that answers for it is remembered here. Forgetting an entry can only cause a denial.

import QuickLRU from 'quick-lru'
import { hashValue } from '../../client/adapter.js'
import type { Handle, Run } from '../../client/index.js'
import { type Message, type Part, partsOf, resultOf } from './parts.js'
import { stampOf } from './stamp.js'
import { callOf, type ToolCall, toolStepName } from './tool-steps.js'

const byRun = new WeakMap<Run, QuickLRU<string, Handle>>()

export const resultKey = (call: ToolCall, output: Part['output']): string =>
  hashValue([toolStepName(call), resultOf(output)])

export const summaryKey = (message: Message): string => hashValue(['summary', partsOf(message)])

/** A message that the SDK marks as a summary, and that is not made of the parts of gated answers. */
export const isUnstampedSummary = (message: Message): boolean =>
  message.summary === true && !partsOf(message).every(stampOf)

export const rewriteOf = (run: Run, key: string): Handle | undefined => byRun.get(run)?.get(key)

export function noteRewrites(run: Run, keys: readonly string[], handle: Handle): void {
  const rewrites = byRun.get(run) ?? new QuickLRU({ maxSize: 10_000 })
  byRun.set(run, rewrites)
  for (const key of keys) rewrites.set(key, handle)
}

function resultsIn(messages: readonly Message[]) {
  const callers = new Map<string | undefined, string | undefined>()
  return messages.flatMap((message) =>
    partsOf(message).flatMap((part) => {
      const call = callOf(part, callers)
      const isResult = message.role === 'tool' && part.type === 'tool-result'
      return isResult ? [{ name: toolStepName(call), key: resultKey(call, part.output) }] : []
    }),
  )
}

/**
 * Finds the keys of what a hook has rewritten. A result of a call that the hook was not given is no rewrite: it is
 * checked as any other. `given` is read at once, since the hook may change it in place.
 */
export function rewriteFinder(given: readonly Message[]): (returned: readonly Message[]) => string[] {
  const summariesIn = (messages: readonly Message[]) => messages.filter(isUnstampedSummary).map(summaryKey)
  const results = resultsIn(given)
  const calls = new Set(results.map(({ name }) => name))
  const known = new Set([...results.map(({ key }) => key), ...summariesIn(given)])
  return (returned) => {
    const answered = resultsIn(returned).filter(({ name }) => calls.has(name))
    return [...answered.map(({ key }) => key), ...summariesIn(returned)].filter((key) => !known.has(key))
  }
}
