// `prepareCall` and `prepareStep` get the history before it has passed a gate. A gated model that they call may be
// sent any of it as plain text, so that call uses all of it.
import type { Step, Use } from '../../client/index.js'
import { stepIfAny } from './session.js'

type History = () => Promise<Use[]>

const histories = new WeakMap<Step, readonly History[]>()

function heldHistories(): readonly History[] {
  const step = stepIfAny()
  return (step && histories.get(step)) ?? []
}

/** A hook that runs inside another one holds the history of both. */
export function holdHistory(hook: Step, history: History): void {
  histories.set(hook, [...heldHistories(), history])
}

export const usesOfHeldHistory = async (): Promise<Use[]> =>
  (await Promise.all(heldHistories().map((history) => history()))).flat()
