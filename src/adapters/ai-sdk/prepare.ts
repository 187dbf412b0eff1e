// `prepareCall` and `prepareStep` write the prompt, so each runs as a step whose lineage the model call takes on.
import type { ModelMessage, PrepareStepFunction, PrepareStepResult } from 'ai'
import type { Use } from '../../client/index.js'
import { inStep } from '../shared/current-step.js'
import { withFinished } from './finished.js'
import { isTyped, usesOf } from './history.js'
import { holdHistory } from './hook-history.js'
import { gateModel } from './model.js'
import { isNote } from './notes.js'
import { partsOf } from './parts.js'
import { type Gate, type Session, unwrap, wrapping } from './session.js'
import { throwToolDenial } from './tools.js'

/** What a hook is given of the prompt, and may give back. */
export interface Prompt {
  messages?: ModelMessage[]
  prompt?: string | ModelMessage[]
  system?: unknown
  instructions?: unknown
  providerOptions?: unknown
}

function messagesOf({ messages, prompt }: Prompt): ModelMessage[] | undefined {
  return messages ?? (typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt)
}

/** The content of a prompt that carries no stamp. */
function untracedIn(prompt: Prompt): unknown[] {
  const typed = (messagesOf(prompt) ?? []).filter(isTyped).flatMap(partsOf)
  const { system, instructions, providerOptions } = prompt
  return [system, instructions, providerOptions, ...typed.map((part) => part.text ?? part)].filter(Boolean)
}

/** The hook is not gated on the history, since it may be the one that drops what is stale. */
export async function runHook<Result extends Prompt | undefined>(
  gate: Gate,
  name: string,
  given: Prompt,
  hook: () => PromiseLike<Result> | Result,
): Promise<{ result: Result; uses: Use[] }> {
  // Copied first, since the hook may change the list in place.
  const history = [...(messagesOf(given) ?? [])]
  const known = new Set(untracedIn(given))
  const step = await gate.run.start(name, { uses: [] })
  const usesOfHistory = () => usesOf(gate.run, history, gate)
  holdHistory(step, usesOfHistory)
  try {
    const result = await inStep(step, hook)
    const handle = await step.finish(null)
    // Text that the hook wrote may sum up the messages that it left out.
    const hasWritten = [...untracedIn(given), ...untracedIn(result ?? {})].some(
      (content) => !known.has(content) && !(typeof content === 'string' && isNote(content)),
    )
    return { result, uses: [handle, ...(hasWritten ? await usesOfHistory() : [])] }
  } finally {
    await step.fail()
  }
}

type StepState = Parameters<PrepareStepFunction>[0]
export type OnStart = (event: Prompt) => unknown

/** Before the first round, the SDK may have added one message to the caller's: the results of approved tools. */
function finishedOf({ steps, messages }: StepState, callersOwn: WeakSet<object>): ModelMessage[] {
  const [before, last] = messages.slice(-2)
  const hasResults = before && last && callersOwn.has(before) && !callersOwn.has(last)
  return steps.at(-1)?.response.messages ?? (hasResults ? [last] : [])
}

/** Gives each round a gated model of its own, which knows the rounds before it. */
export function gateRounds(
  session: Session,
  prepareStep: PrepareStepFunction | undefined,
  onStart: OnStart | undefined,
) {
  const callersOwn = new WeakSet<object>()

  function noteStart(event: Prompt) {
    for (const message of messagesOf(event)?.slice(-2) ?? []) callersOwn.add(message)
    return onStart?.(event)
  }

  async function prepareRound(state: StepState): Promise<PrepareStepResult> {
    const finished = finishedOf(state, callersOwn)
    try {
      // Before the hook, which might prune the denial away.
      throwToolDenial(session, state.messages)
      const model = unwrap(session, state.model)
      const { result, uses } = prepareStep
        ? await runHook(session, 'prepareStep', state, () => prepareStep({ ...state, model }))
        : { result: undefined, uses: [] }
      return { ...result, model: gateModel(session, result?.model ?? model, { uses, finished }) }
    } catch (error) {
      throw withFinished(error, finished)
    }
  }

  return {
    experimental_onStart: wrapping(session, onStart, noteStart),
    prepareStep: wrapping(session, prepareStep, prepareRound),
  }
}
