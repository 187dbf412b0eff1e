// Workflows import this entry too, so nothing that it loads may need Node.
export { currentStep } from '../../client/adapter.js'
export { changeNote } from '../../client/index.js'
export { gateInterceptor, type InterceptorOptions } from './interceptor.js'
export { withRepair } from './repair.js'
export type { Denial, Derived } from './wire.js'
export { denialOf, derive, type Gated, type GateOptions, gated, input, type Traced } from './workflow.js'
