export { currentStep } from '../../client/adapter.js'
export type { Rewind } from '../langgraph/repair.js'
export type { GateOptions } from '../langgraph/runner.js'
export { createGate, type Gate } from './gate.js'
