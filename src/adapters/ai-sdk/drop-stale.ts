import type { ModelMessage, UserModelMessage } from 'ai'
import type { Run } from '../../client/index.js'
import { type HistoryOptions, roundsOf } from './history.js'
import { notesOf } from './notes.js'
import { RunSteps } from './tool-steps.js'

/** `messages` without the answers that no longer pass the gate, and without their tool results and approvals. */
export function dropStale<M extends ModelMessage>(
  run: Run,
  messages: readonly M[],
  options: HistoryOptions & { noteEffects: true },
): Promise<(M | UserModelMessage)[]>
export function dropStale<M extends ModelMessage>(
  run: Run,
  messages: readonly M[],
  options?: HistoryOptions,
): Promise<M[]>
export async function dropStale(run: Run, messages: readonly ModelMessage[], options: HistoryOptions = {}) {
  const rounds = await roundsOf(run, messages, options)
  const dropped = new Set((await run.filter(rounds.flatMap(({ uses }) => uses))).dropped)
  const steps = options.noteEffects && dropped.size > 0 ? await RunSteps.of(run) : undefined
  return rounds.flatMap((round): ModelMessage[] => {
    if (!round.uses.some((use) => dropped.has(use))) return round.messages
    return steps ? notesOf(round.messages, steps) : []
  })
}
