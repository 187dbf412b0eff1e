// `prepareCall` and `prepareStep` write the prompt, so each runs as a step whose lineage the model call takes on.
import type { ModelMessage, PrepareStepFunction, PrepareStepResult } from 'ai'
import { inStep } from '../../client/adapter.js'
import type { Use } from '../../client/index.js'
import { withFinished } from './finished.js'
import { isTyped, usesOf, usesOfSummaries } from './history.js'
import { holdHistory } from './hook-history.js'
import { gateModel } from './model.js'
import { isNote } from './notes.js'
import { partsOf } from './parts.js'
import { refuseUngatedSettings } from './refusals.js'
import { noteRewrites, rewriteFinder } from './rewrites.js'
import { type Gate, type RoundStart, type Session, unwrap, wrapping } from './session.js'
import { throwToolDenial } from './tools.js'

/** What a hook is given of the prompt, and may give back. */
export interface Prompt {
  messages?: ModelMessage[]
  prompt?: string | ModelMessage[]
  system?: unknown
  instructions?: unknown
  providerOptions?: unknown
  /** These reach tools and their descriptions. */
  experimental_context?: unknown
  runtimeContext?: unknown
  toolsContext?: unknown
}

/** AI SDK 7 carries what `prepareStep` returned into the next round, and shows the hook the originals beside it. */
interface Originals {
  initialInstructions?: unknown
  initialMessages?: ModelMessage[]
  responseMessages?: ModelMessage[]
}

export function messagesOf({ messages, prompt }: Prompt): ModelMessage[] | undefined {
  return messages ?? (typeof prompt === 'string' ? [{ role: 'user', content: prompt }] : prompt)
}

const contextsIn = ({ experimental_context, runtimeContext, toolsContext }: Prompt): unknown[] =>
  [experimental_context, runtimeContext, toolsContext].filter(Boolean)

/** The content of a prompt that carries no stamp. */
function untracedIn(prompt: Prompt): unknown[] {
  const typed = (messagesOf(prompt) ?? []).filter(isTyped).flatMap(partsOf)
  const settings = [prompt.system, prompt.instructions, prompt.providerOptions, ...contextsIn(prompt)]
  return [...settings, ...typed.map((part) => part.text ?? part)].filter(Boolean)
}

/** The hook is not gated on the history, since it may be the one that drops what is stale. */
export async function runHook<Result extends Prompt | undefined>(
  { run, inputs, onChange, audience }: Gate,
  name: string,
  given: Prompt & Originals,
  hook: () => PromiseLike<Result> | Result,
): Promise<{ result: Result; uses: Use[]; toolUses: Use[]; hasWritten: boolean }> {
  // Copied first, since the hook may change the lists in place.
  const current = [...(messagesOf(given) ?? [])]
  const original = [...(given.initialMessages ?? []), ...(given.responseMessages ?? [])]
  const known = new Set([given, { messages: original, instructions: given.initialInstructions }].flatMap(untracedIn))
  const rewritesIn = rewriteFinder([...original, ...current])
  const usesOfHistory = async () =>
    (await Promise.all([original, current].map((messages) => usesOf(run, messages, { inputs })))).flat()
  const step = await run.start(name, { uses: [], audience })
  holdHistory(step, usesOfHistory)
  try {
    const result = await inStep(step, hook)
    const handle = await step.finish(null)
    // Text that the hook wrote may sum up the messages that it left out.
    const hasNewText = [...untracedIn(given), ...untracedIn(result ?? {})].some(
      (content) => !known.has(content) && !(typeof content === 'string' && isNote(content)),
    )
    const rewrites = rewritesIn(messagesOf(result ?? {}) ?? messagesOf(given) ?? [])
    const hasWritten = hasNewText || rewrites.length > 0
    const uses = [handle, ...(hasWritten ? await usesOfHistory() : [])]
    // It makes no attempt, so under `reread` it excuses nothing.
    if (rewrites.length > 0) noteRewrites(run, rewrites, await run.step('rewrite', { uses, onChange }, () => null))
    const hasNewContext = [given, result ?? {}].flatMap(contextsIn).some((context) => !known.has(context))
    return { result, uses, toolUses: hasNewContext ? uses : [], hasWritten }
  } finally {
    await step.fail()
  }
}

type HookUses = Pick<RoundStart, 'uses' | 'toolUses'>
type StepState = Parameters<PrepareStepFunction>[0] & Originals
export type OnStart = (event: Prompt) => unknown

function finishedOf({ steps, messages, responseMessages }: StepState, callersOwn: WeakSet<object>): ModelMessage[] {
  if (responseMessages) return [...responseMessages]
  // Before the first round, AI SDK 6 may have added one message to the caller's: the results of approved tools.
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
  /** By a call's list of steps. What the hook wrote in one round may still stand in a later one. */
  const carried = new WeakMap<object, HookUses>()

  async function runPrepareStep(state: StepState): Promise<HookUses & { result?: PrepareStepResult }> {
    if (!prepareStep) return { uses: [], toolUses: [] }
    const { result, hasWritten, ...own } = await runHook(session, 'prepareStep', state, () => prepareStep(state))
    const given: Record<string, unknown> = { ...state }
    refuseUngatedSettings(
      Object.fromEntries(Object.entries(result ?? {}).filter(([key, value]) => value !== given[key])),
    )
    const { uses = [], toolUses = [] } = carried.get(state.steps) ?? {}
    const all = { uses: [...uses, ...own.uses], toolUses: [...toolUses, ...own.toolUses] }
    if (hasWritten) carried.set(state.steps, all)
    return { result, ...all }
  }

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
      const { result, uses, toolUses } = await runPrepareStep({ ...state, model })
      const summaries = usesOfSummaries(session.run, result?.messages ?? state.messages)
      return {
        ...result,
        model: gateModel(session, result?.model ?? model, { uses: [...uses, ...summaries], toolUses, finished }),
      }
    } catch (error) {
      throw withFinished(error, finished)
    }
  }

  return {
    experimental_onStart: wrapping(session, onStart, noteStart),
    prepareStep: wrapping(session, prepareStep, prepareRound),
  }
}
