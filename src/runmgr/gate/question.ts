import type { Action, Edge, Fact, Receipt } from '../../protocol/facts.js'
import type { Consumer, Decision, FilterResult, OnChange, Uses } from '../../protocol/types.js'
import type { Lock } from '../../store/database.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { Ids } from '../request/find.js'

const GATE_ACTIONS = ['step', 'attempt', 'gate', 'filter'] as const satisfies Action[]

export const isGateAction = (action: Action): boolean => GATE_ACTIONS.some((each) => each === action)

/** What a gate is asked. It covers `uses`, and the lineage of the step that `ids` name, if that exists. */
export interface Question {
  action: (typeof GATE_ACTIONS)[number]
  ids: Ids
  consumer: Consumer
  uses: Uses
  /** For a step's start, or a filter that asks what such a start would admit. */
  onChange?: OnChange
  /** A new manifest of that step. */
  manifest?: Receipt[]
  /** Throws if the request does not fit the state, as when its step has closed. */
  validate?(state: RunState): void
}

export interface Allowed {
  decision: Decision
  /** What the gate covered that its step did not use before. */
  newEdges: Edge[]
  results: Omit<FilterResult, 'verdict'>[]
  at: string
  /** The ids of the audience's members. */
  memberIds: string[] | undefined
}

export interface GateRequest<Result> extends Question {
  /** The name of a step that is yet to be made. */
  stepName?: string
  locks?: Lock[]
  /** What an allow stores, and what it answers. Pure. */
  grant(state: RunState, allowed: Allowed): { facts: Fact[]; result: Result; stepId?: string }
}
