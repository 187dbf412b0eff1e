import { isDenied, type Run } from '../client/index.js'
import { advance } from './advance.js'
import { compile, compileFile, needsModel, type Plan } from './compile.js'
import { WorkflowError } from './errors.js'
import { decideUnknownTools, describeDenial, discardLeftovers, passResumeGate, unknownTools } from './recover.js'
import type { Session } from './session.js'
import { readState, type Save, type State, withStateFile } from './state.js'
import type { Model, Outcome, ResumeWorkflowOptions, RunWorkflowOptions } from './types.js'

function assertModel(plan: Plan, model: Model | undefined): void {
  if (model || !needsModel(plan)) return
  throw new WorkflowError('This workflow needs a model: give --model-command, or --model-url and --model.')
}

function sessionOf(run: Run, plan: Plan, state: State, save: Save, options: ResumeWorkflowOptions): Session {
  const { model, signal, onProgress = () => {} } = options
  return { run, steps: plan.steps, state, model, signal, save: () => save(state), report: onProgress }
}

/** For a run that could not be created or attached to. */
function refusedRun(error: unknown): Outcome {
  if (!isDenied(error)) throw error
  return { status: 'denied', decision: error.decision, retryable: error.retryable, affected: [], unrepeatable: [] }
}

const orDenied = (session: Session, work: Promise<Outcome>): Promise<Outcome> =>
  work.catch((error) => {
    if (isDenied(error)) return describeDenial(session, error)
    throw error
  })

/** `launch` is kept in the state file for the `resume` command. */
export async function startPlan(
  plan: Plan,
  options: Omit<RunWorkflowOptions, 'workflow' | 'inputs'>,
  launch: State['launch'],
): Promise<Outcome> {
  assertModel(plan, options.model)
  return withStateFile(options.state, true, async (save) => {
    const { client, actor, signal } = options
    const run = await client.run({ actor, signal })
    const records = { handles: new Map(), approvals: new Map(), tools: new Map() }
    const state: State = {
      version: 1,
      run: run.id,
      actor,
      workflow: plan.text,
      inputs: plan.inputs,
      launch,
      ...records,
    }
    await save(state)
    const session = sessionOf(run, plan, state, save, options)
    return orDenied(session, advance(session))
  }).catch(refusedRun)
}

async function goOn(session: Session, options: ResumeWorkflowOptions): Promise<Outcome> {
  await discardLeftovers(session)
  const denied = await passResumeGate(session, options.repair ?? false)
  if (denied) return denied
  decideUnknownTools(session, options)
  // Only what was shown before, and has come through the gate and the repair untouched.
  const { approvals } = session.state
  if (options.approve) for (const id of approvals.keys()) approvals.set(id, 'approved')
  await session.save()
  const unknown = unknownTools(session)
  return unknown.length > 0 ? { status: 'unknown', steps: unknown } : advance(session)
}

/** `launch` replaces the one in the state file. */
export async function resumeState(options: ResumeWorkflowOptions, launch?: State['launch']): Promise<Outcome> {
  // Before the lock too, so that a mistyped path leaves no lock file behind.
  await readState(options.state)
  return withStateFile(options.state, false, async (save) => {
    const state = await readState(options.state)
    state.launch = launch ?? state.launch
    const plan = compile(Buffer.from(state.workflow), `the workflow in ${options.state}`, state.inputs)
    assertModel(plan, options.model)
    const run = await options.client.run({ id: state.run, actor: state.actor, signal: options.signal })
    const session = sessionOf(run, plan, state, save, options)
    return orDenied(session, goOn(session, options))
  }).catch(refusedRun)
}

/** Compiles a workflow file and runs it until it is done, waits for an approval, or is stopped. */
export async function runWorkflow(options: RunWorkflowOptions): Promise<Outcome> {
  return startPlan(await compileFile(options.workflow, new Map(Object.entries(options.inputs ?? {}))), options, {})
}

/** Goes on with the run in a state file. It passes the gate before it shows or runs anything. */
export const resumeWorkflow = (options: ResumeWorkflowOptions): Promise<Outcome> => resumeState(options)
