import type { ModelMessage, UserModelMessage } from 'ai'
import type { Run } from '../../client/index.js'
import { type CutOptions, staleRounds } from '../shared/stale-rounds.js'
import { type HistoryOptions, type Round, roundsOf } from './history.js'
import { notesOf } from './notes.js'
import type { Message } from './parts.js'
import { RunSteps } from './tool-steps.js'

export interface DropOptions extends HistoryOptions, CutOptions {}

/** The messages of the rounds that are not `stale`. With `noteEffects`, notes stand for the others. */
export async function withoutRounds<M extends Message>(
  run: Run,
  rounds: readonly Round<M>[],
  stale: ReadonlySet<Round<M>>,
  { noteEffects }: HistoryOptions,
): Promise<(M | UserModelMessage)[]> {
  const steps = noteEffects && stale.size > 0 ? await RunSteps.of(run) : undefined
  return rounds.flatMap((round): (M | UserModelMessage)[] => {
    if (!stale.has(round)) return round.messages
    return steps ? notesOf(round.messages, steps) : []
  })
}

/** `messages` without the answers that no longer pass the gate, and without their tool results and approvals. */
export function dropStale<M extends ModelMessage>(
  run: Run,
  messages: readonly M[],
  options: DropOptions & { noteEffects: true },
): Promise<(M | UserModelMessage)[]>
export function dropStale<M extends ModelMessage>(run: Run, messages: readonly M[], options?: DropOptions): Promise<M[]>
export async function dropStale(run: Run, messages: readonly ModelMessage[], options: DropOptions = {}) {
  const rounds = await roundsOf(run, messages, options)
  return withoutRounds(run, rounds, await staleRounds(run, rounds, options), options)
}
