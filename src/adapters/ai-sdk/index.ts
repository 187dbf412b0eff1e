export { currentStep } from '../shared/current-step.js'
export { gated } from './gated.js'
export { dropStale, type HistoryOptions, usesOf } from './history.js'
export type { GateOptions } from './session.js'
