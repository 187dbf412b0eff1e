export { currentStep } from '../../client/adapter.js'
export type { Rewind } from '../langgraph/repair.js'
export type { StaleOptions } from '../langgraph/stale-messages.js'
export { createGate, type Gate, type GateOptions } from './gate.js'
