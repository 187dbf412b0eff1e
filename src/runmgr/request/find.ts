// Finds the records that a request names, or refuses it.
import { Problem } from '../../protocol/errors.js'
import type { Fact, StepRecord } from '../../protocol/facts.js'
import type { Project } from '../../protocol/types.js'
import type { Connection } from '../../store/database.js'
import { findProject } from '../../store/queries/projects.js'
import { findRunState, type RunState, type Target } from '../../store/queries/run-state.js'
import type { StepRow } from '../../store/queries/steps.js'
import type { RequestContext } from './context.js'

export type Ids = Omit<Target, 'project'>

/** The state of a target that was named by its step, or by its attempt. */
export type StepState = RunState & { step: NonNullable<RunState['step']> }
export type AttemptState = StepState & { attempt: NonNullable<RunState['attempt']> }

export const noSuchProject = (): Problem => new Problem('not_found', 'The project does not exist.')

export const runErased = (): Problem => new Problem('not_found', 'The run has been erased.')

export async function requireProject(connection: Connection, id: string): Promise<Project> {
  const project = await findProject(connection, id)
  if (!project) throw noSuchProject()
  return project
}

export async function notFound({ store, project }: RequestContext, kind: string): Promise<never> {
  await requireProject(store.reader, project)
  throw new Problem('not_found', `The ${kind} does not exist in this project.`)
}

export const kindOf = ({ run, step }: Ids): string => (run ? 'run' : step ? 'step' : 'attempt')

export function requireState(context: RequestContext, ids: { attempt: string }): Promise<AttemptState>
export function requireState(context: RequestContext, ids: { step: string }): Promise<StepState>
export function requireState(context: RequestContext, ids: Ids & { run: string }): Promise<RunState>
export async function requireState(context: RequestContext, ids: Ids): Promise<RunState> {
  const target = { project: context.project, ...ids }
  const [state] = await Promise.all([findRunState(context.store.reader, target), context.keyCheck])
  return state ?? notFound(context, kindOf(ids))
}

/** The same target, as it stands now. After an erasure its ids may name another run. */
export async function readAgain<State extends RunState>(connection: Connection, before: State): Promise<State> {
  const now = await findRunState(connection, before.target)
  if (now?.uid !== before.uid) throw runErased()
  return now as State
}

/** In a run that has ended or is halted this lets the request go on, to the denial that says so. */
export function assertOpen({ step, status }: RunState): void {
  if (step && step.status !== 'open' && status === 'running')
    throw new Problem('step_closed', `The step is closed: its status is ${step.status}.`)
}

/** `planned` are the facts that come before this one in the same transaction. */
export const nextRecord = (step: Pick<StepRow, 'uid' | 'run' | 'recordCount'>, planned: Fact[] = []): StepRecord => ({
  run: step.run,
  step: step.uid,
  record: step.recordCount + planned.filter((fact) => 'step' in fact && fact.step === step.uid).length + 1,
})
