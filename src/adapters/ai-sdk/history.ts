// Traces a history to the steps that made it.
import type { ModelMessage } from 'ai'
import { hashValue } from '../../client/hash.js'
import type { Handle, Run, StepRecord } from '../../client/index.js'
import { isRecord, unknownHandle } from '../shared/steps.js'
import { digestOf, invalidCallDigest, outputOf, type Part, stampOf } from './stamp.js'

export interface Message {
  role: string
  content: string | readonly Part[]
}

export interface HistoryOptions {
  /** Tools with no `execute`, whose results are what the person typed or chose. */
  inputs?: readonly string[]
}

/** An answer of the model with the results of its tool calls, or a user's or system message. */
interface Round<M> {
  messages: M[]
  uses: Handle[]
}

export const partsOf = ({ content }: Message): readonly Part[] =>
  typeof content === 'string' ? [{ type: 'text', text: content }] : content

/** The SDK gives a tool no way to stamp its result, so the tool's step is found by this name. */
export const toolStepName = (call: Part, modelStep: string | undefined): string =>
  `${call.toolName}#${hashValue([modelStep, call.toolCallId]).slice(0, 32)}`

export const isError = (output: Part['output']): boolean => /^(error-|execution-denied)/.test(String(output?.type))

/** What a tool's step binds. An error's text may be masked on its way to a browser, and media may be downloaded. */
export function resultOf(output: Part['output']): unknown[] {
  if (isError(output)) return ['error']
  if (output?.type !== 'content' || !Array.isArray(output.value)) return ['result', output?.value]
  return ['content', output.value.map((item) => (isRecord(item) && item.type === 'text' ? item.text : null))]
}

function usesOfAnswer(parts: readonly Part[]): Handle[] {
  const bySteps = new Map<string, string[]>()
  for (const part of parts) {
    if (part.type === 'tool-approval-request' || part.text === '') continue
    const stamp = stampOf(part)
    if (!stamp) return [unknownHandle('assistant-message')]
    const own = part.type === 'tool-call' && stamp.parts.includes(invalidCallDigest(part)) ? [] : [digestOf(part)]
    bySteps.set(stamp.step, [...(bySteps.get(stamp.step) ?? []), ...stamp.parts, ...own])
  }
  return [...bySteps].map(([step, digests]) => ({ step, value: outputOf(digests) }))
}

function usesOfResult(result: Part, tries: readonly StepRecord[]): Handle[] {
  const value = resultOf(result.output)
  const hash = hashValue(value)
  const matching = tries.filter(({ outputSha256 }) => outputSha256 === hash)
  // Which try an error came from can't be told, so all count.
  const steps = matching.length === 0 ? tries.slice(-1) : matching.slice(isError(result.output) ? 0 : -1)
  if (steps.length > 0) return steps.map(({ id }) => ({ step: id, value }))
  // The SDK itself reports an invalid call or a refused approval. A denial at the tool's gate leaves no step either.
  const isDenial = /^(DeniedError: )?Denied: [a-z_, ]+\.$/.test(String(result.output?.value))
  return isError(result.output) && !isDenial ? [] : [unknownHandle(`tool-result:${result.toolName}`)]
}

async function stepsByName(run: Run): Promise<Map<string, StepRecord[]>> {
  const byName = new Map<string, StepRecord[]>()
  for (const step of await run.steps()) if (!byName.get(step.name)?.push(step)) byName.set(step.name, [step])
  return byName
}

async function roundsOf<M extends Message>(run: Run, messages: readonly M[], { inputs = [] }: HistoryOptions) {
  if (!Array.isArray(messages) || messages.some((message) => message?.content === undefined)) {
    throw new TypeError('Expected a list of model messages. Pass UI messages through convertToModelMessages first.')
  }
  const tries = messages.some(({ role }) => role === 'tool') ? await stepsByName(run) : undefined
  const callers = new Map<string | undefined, string | undefined>()
  const rounds: Round<M>[] = []
  for (const message of messages as readonly M[]) {
    const round = (message.role === 'tool' && rounds.pop()) || { messages: [], uses: [] }
    rounds.push(round)
    round.messages.push(message)
    if (message.role === 'assistant') round.uses.push(...usesOfAnswer(partsOf(message)))
    for (const part of partsOf(message)) {
      if (part.type === 'tool-call') callers.set(part.toolCallId, stampOf(part)?.step)
      if (part.type !== 'tool-result' || message.role !== 'tool') continue
      const ownTries = tries?.get(toolStepName(part, callers.get(part.toolCallId))) ?? []
      if (ownTries.length > 0 || !inputs.includes(String(part.toolName)))
        round.uses.push(...usesOfResult(part, ownTries))
    }
  }
  return rounds
}

/**
 * An answer binds the digest of the history that passed its gate. If that history still stands before it, unedited,
 * the answer's step stands for all of it: so a chat stores a few edges for each call, however long it is.
 */
export async function traceHistory(run: Run, messages: readonly Message[], options: HistoryOptions) {
  let uses: Handle[] = []
  let digest = hashValue(['history'])
  for (const use of (await roundsOf(run, messages, options)).flatMap((round) => round.uses)) {
    if (Array.isArray(use.value) && use.value.includes(digest)) uses = []
    uses.push(use)
    digest = hashValue(['history', digest, use.step, use.value])
  }
  return { uses, digest }
}

/** The handles behind `messages`: the `uses` of a step of yours that consumes them. */
export const usesOf = (run: Run, messages: readonly ModelMessage[], options: HistoryOptions = {}): Promise<Handle[]> =>
  traceHistory(run, messages, options).then(({ uses }) => uses)

/** `messages` without the answers that no longer pass the gate, and without their tool results and approvals. */
export async function dropStale<M extends ModelMessage>(
  run: Run,
  messages: readonly M[],
  options: HistoryOptions = {},
): Promise<M[]> {
  const rounds = await roundsOf(run, messages, options)
  const dropped = new Set((await run.filter(rounds.flatMap(({ uses }) => uses))).dropped)
  return rounds.filter(({ uses }) => !uses.some((use) => dropped.has(use))).flatMap((round) => round.messages)
}
