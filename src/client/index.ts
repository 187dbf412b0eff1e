export { changeNote } from './change-note.js'
export { connect } from './connect.js'
export { type DeniedError, isDenied } from './errors.js'
export { isNotFound } from './not-found.js'
export type {
  Attempt,
  CallOptions,
  Client,
  ConnectOptions,
  Consumer,
  Decision,
  Filtered,
  FilterOptions,
  GateOptions,
  Handle,
  Item,
  OnChange,
  OpenAttempt,
  OpenStep,
  Query,
  Reason,
  Ref,
  Repair,
  RereadOptions,
  Resolved,
  Run,
  RunOptions,
  Source,
  Step,
  StepOptions,
  StepRecord,
  Use,
  Uses,
} from './types.js'
