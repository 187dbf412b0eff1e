export { WorkflowError } from './errors.js'
export { commandModel, endpointModel } from './models.js'
export { resumeWorkflow, runWorkflow } from './run.js'
export type { Model, Outcome, Progress, ResumeWorkflowOptions, RunWorkflowOptions } from './types.js'
