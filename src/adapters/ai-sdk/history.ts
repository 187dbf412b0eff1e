// Traces a history to the steps that made it.
import type { ModelMessage } from 'ai'
import { hashValue, unknownHandle } from '../../client/adapter.js'
import type { Handle, Run } from '../../client/index.js'
import type { JudgedRound } from '../shared/stale-rounds.js'
import { type Message, type Part, partsOf } from './parts.js'
import { isUnstampedSummary, resultKey, rewriteOf, summaryKey } from './rewrites.js'
import { claimOf, outputOf, stampOf } from './stamp.js'
import { callOf, RunSteps } from './tool-steps.js'

export interface HistoryOptions {
  /** Tools with no `execute`, whose results are what the person typed or chose. */
  inputs?: readonly string[]
  /**
   * Keeps a tool from having its effect twice. `dropStale` leaves a note for each tool that ran in a round that it
   * cuts, and `gated` does not try an approved call again that was started and never ended.
   */
  noteEffects?: boolean
}

/** An answer of the model with the results of its tool calls, or a user's or system message. */
export interface Round<M> extends JudgedRound {
  messages: M[]
  uses: Handle[]
}

export const isTyped = ({ role }: Message): boolean => role === 'user' || role === 'system'

/** A part with no text may hold reasoning in its metadata, encrypted. Version 0.1 stamped only the parts beside it. */
function needsStamp(part: Part, parts: readonly Part[]): boolean {
  if (part.type === 'tool-approval-request') return false
  return part.text !== '' || (!!part.providerOptions && !parts.some(stampOf))
}

async function usesOfStamps(message: Message): Promise<Handle[]> {
  const parts = partsOf(message)
  const bySteps = new Map<string, string[]>()
  for (const part of parts) {
    const stamp = stampOf(part)
    if (stamp) bySteps.set(stamp.step, [...(bySteps.get(stamp.step) ?? []), ...(await claimOf(part, stamp))])
    else if (!isTyped(message) && needsStamp(part, parts)) return [unknownHandle('assistant-message')]
  }
  return [...bySteps].map(([step, claims]) => ({ step, value: outputOf(claims) }))
}

/** A summary has the role of a user's message, but nobody typed it. A model's prompt no longer shows which it is. */
export const usesOfSummaries = (run: Run, messages: readonly Message[]): Handle[] =>
  messages
    .filter(isUnstampedSummary)
    .map((message) => rewriteOf(run, summaryKey(message)) ?? unknownHandle('summary-message'))

function assertModelMessages(messages: readonly Message[]): void {
  if (!Array.isArray(messages) || messages.some((message) => message?.content === undefined)) {
    throw new TypeError('Expected a list of model messages. Pass UI messages through convertToModelMessages first.')
  }
}

function isWaiting(parts: readonly Part[]): boolean {
  const answered = new Set(parts.filter(({ type }) => type === 'tool-result').map(({ toolCallId }) => toolCallId))
  return parts.some((part) => part.type === 'tool-call' && !part.providerExecuted && !answered.has(part.toolCallId))
}

export async function roundsOf<M extends Message>(run: Run, messages: readonly M[], { inputs = [] }: HistoryOptions) {
  assertModelMessages(messages)
  const steps = messages.some(({ role }) => role === 'tool') ? await RunSteps.of(run) : new RunSteps()
  const callers = new Map<string | undefined, string | undefined>()
  const rounds: Round<M>[] = []
  for (const message of messages) {
    const round = (message.role === 'tool' && rounds.pop()) || { messages: [], uses: [], isWaiting: false }
    rounds.push(round)
    round.messages.push(message)
    if (message.role !== 'tool') round.uses.push(...(await usesOfStamps(message)), ...usesOfSummaries(run, [message]))
    for (const part of partsOf(message)) {
      const call = callOf(part, callers)
      if (message.role !== 'tool' || part.type === 'tool-approval-response') continue
      const isInput = inputs.includes(String(part.toolName)) && steps.triesOf(call).length === 0
      const rewrite = rewriteOf(run, resultKey(call, part.output))
      if (rewrite) round.uses.push(rewrite)
      else if (!isInput) round.uses.push(...steps.usesOfResult(call, part.output))
    }
  }
  return rounds.map((round) => ({ ...round, isWaiting: isWaiting(round.messages.flatMap(partsOf)) }))
}

/** What a rereading call binds in place of the digest. */
export const asReread = (digest: string): string => `reread:${digest}`

/**
 * An answer binds the digest of the history that passed its gate. If that history still stands before it, unedited,
 * the answer's step stands for all of it: so a chat stores a few edges for each call, however long it is. An answer that
 * reread hides the changes behind it, so it stands for its history only where the consumer `rereads` too.
 */
export function traceRounds(rounds: readonly JudgedRound[], rereads: boolean) {
  let uses: Handle[] = []
  let digest = hashValue(['history'])
  for (const use of rounds.flatMap((round) => round.uses)) {
    const bound = Array.isArray(use.value) ? use.value : []
    if (bound.includes(digest) || (rereads && bound.includes(asReread(digest)))) uses = []
    uses.push(use)
    digest = hashValue(['history', digest, use.step, use.value])
  }
  return { uses, digest }
}

/** For a consumer that sees all of `messages` and does not reread. */
export const traceHistory = async (run: Run, messages: readonly Message[], options: HistoryOptions) =>
  traceRounds(await roundsOf(run, messages, options), false)

/** The handles behind `messages`: the `uses` of a step of yours that consumes them. */
export const usesOf = (run: Run, messages: readonly ModelMessage[], options: HistoryOptions = {}): Promise<Handle[]> =>
  traceHistory(run, messages, options).then(({ uses }) => uses)
