import { isDenied, type Run } from '../client/index.js'
import { advance } from './advance.js'
import { approveShown } from './approve.js'
import { type CompiledWorkflow, compile, compileFile, needsModel } from './compile.js'
import { WorkflowError } from './errors.js'
import type { Execution } from './execution.js'
import { decideUnknownTools, describeDenial, discardLeftovers, passResumeGate, unknownTools } from './recover.js'
import { readState, type Save, type WorkflowState, withStateFile } from './state.js'
import type { Model, Outcome, ResumeWorkflowOptions, RunWorkflowOptions } from './types.js'

function assertModel(plan: CompiledWorkflow, model: Model | undefined): void {
  if (model || !needsModel(plan)) return
  throw new WorkflowError('This workflow needs a model: give --model-command, or --model-url and --model.')
}

function executionOf(
  run: Run,
  plan: CompiledWorkflow,
  state: WorkflowState,
  save: Save,
  options: ResumeWorkflowOptions,
): Execution {
  const { as, model, signal, onProgress = () => {} } = options
  return {
    run,
    steps: plan.steps,
    state,
    audience: as === undefined ? undefined : [as],
    model,
    signal,
    save: () => save(state),
    report: onProgress,
  }
}

/** For a run that could not be created or attached to. */
function refusedRun(error: unknown): Outcome {
  if (!isDenied(error)) throw error
  return { status: 'denied', decision: error.decision, retryable: error.retryable, affected: [], unrepeatable: [] }
}

const orDenied = (execution: Execution, work: Promise<Outcome>): Promise<Outcome> =>
  work.catch((error) => {
    if (isDenied(error)) return describeDenial(execution, error)
    throw error
  })

/** `launch` is kept in the state file for the `resume` command. */
export async function startPlan(
  plan: CompiledWorkflow,
  options: Omit<RunWorkflowOptions, 'workflow' | 'inputs'>,
  launch: WorkflowState['launch'],
): Promise<Outcome> {
  assertModel(plan, options.model)
  return withStateFile(options.state, true, async (save) => {
    const { client, actor, signal } = options
    const run = await client.run({ actor, signal })
    const records = { handles: new Map(), approvals: new Map(), approvers: new Map(), tools: new Map() }
    const state: WorkflowState = {
      version: 1,
      run: run.id,
      actor,
      workflow: plan.text,
      inputs: plan.inputs,
      launch,
      ...records,
    }
    await save(state)
    const execution = executionOf(run, plan, state, save, options)
    return orDenied(execution, advance(execution))
  }).catch(refusedRun)
}

async function resumeExecution(execution: Execution, options: ResumeWorkflowOptions): Promise<Outcome> {
  await discardLeftovers(execution)
  const denied = await passResumeGate(execution, options)
  if (denied) return denied
  decideUnknownTools(execution, options)
  if (options.approve) await approveShown(execution)
  await execution.save()
  const unknown = unknownTools(execution)
  return unknown.length > 0 ? { status: 'unknown', steps: unknown } : advance(execution)
}

/** `launch` replaces the one in the state file. */
export async function resumeState(options: ResumeWorkflowOptions, launch?: WorkflowState['launch']): Promise<Outcome> {
  if (options.as === '') throw new WorkflowError('--as needs the name of a person.')
  // Before the lock too, so that a mistyped path leaves no lock file behind.
  await readState(options.state)
  return withStateFile(options.state, false, async (save) => {
    const state = await readState(options.state)
    state.launch = launch ?? state.launch
    const plan = compile(Buffer.from(state.workflow), `the workflow in ${options.state}`, state.inputs)
    assertModel(plan, options.model)
    const run = await options.client.run({ id: state.run, actor: state.actor, signal: options.signal })
    const execution = executionOf(run, plan, state, save, options)
    return orDenied(execution, resumeExecution(execution, options))
  }).catch(refusedRun)
}

/** Compiles a workflow file and runs it until it is done, waits for an approval, or is stopped. */
export async function runWorkflow(options: RunWorkflowOptions): Promise<Outcome> {
  return startPlan(await compileFile(options.workflow, new Map(Object.entries(options.inputs ?? {}))), options, {})
}

/** Goes on with the run in a state file. It passes the gate before it shows or runs anything. */
export const resumeWorkflow = (options: ResumeWorkflowOptions): Promise<Outcome> => resumeState(options)
