// Finds the records that a request names, or refuses it.
import { Problem } from '../../protocol/errors.js'
import type { Fact, StepRecord } from '../../protocol/facts.js'
import type { Project } from '../../protocol/types.js'
import type { Connection } from '../../store/database.js'
import { type AttemptRow, findAttempt } from '../../store/queries/attempts.js'
import { findProject } from '../../store/queries/projects.js'
import { findRunState, type RunState, runStateByUid } from '../../store/queries/run-state.js'
import { findStep, type StepRow, stepByUid } from '../../store/queries/steps.js'
import type { RequestContext } from './context.js'

export const noSuchProject = (): Problem => new Problem('not_found', 'The project does not exist.')

export async function requireProject(connection: Connection, id: string): Promise<Project> {
  const project = await findProject(connection, id)
  if (!project) throw noSuchProject()
  return project
}

export async function notFound({ store, project }: RequestContext, kind: string): Promise<never> {
  await requireProject(store.reader, project)
  throw new Problem('not_found', `The ${kind} does not exist in this project.`)
}

function erased(): never {
  throw new Problem('not_found', 'The run has been erased.')
}

export const currentRunState = async (connection: Connection, run: string): Promise<RunState> =>
  (await runStateByUid(connection, run)) ?? erased()

export const currentStep = async (connection: Connection, uid: string): Promise<StepRow> =>
  (await stepByUid(connection, uid)) ?? erased()

export const requireRun = async (context: RequestContext, id: string): Promise<RunState> =>
  (await findRunState(context.store.reader, context.project, id)) ?? notFound(context, 'run')

export async function requireStep(context: RequestContext, id: string): Promise<{ runState: RunState; step: StepRow }> {
  const step = (await findStep(context.store.reader, context.project, id)) ?? (await notFound(context, 'step'))
  return { step, runState: await currentRunState(context.store.reader, step.run) }
}

export async function requireAttempt(
  context: RequestContext,
  id: string,
): Promise<{ runState: RunState; step: StepRow; attempt: AttemptRow }> {
  const attempt = (await findAttempt(context.store.reader, context.project, id)) ?? (await notFound(context, 'attempt'))
  const step = await currentStep(context.store.reader, attempt.step)
  return { attempt, step, runState: await currentRunState(context.store.reader, step.run) }
}

/** In a run that has ended or is halted this lets the request go on, to the denial that says so. */
export function requireOpen(step: StepRow, runState: RunState): StepRow {
  if (step.status === 'open' || runState.status !== 'running') return step
  throw new Problem('step_closed', `The step is closed: its status is ${step.status}.`)
}

/** `planned` are the facts that come before this one in the same transaction. */
export const nextRecord = (step: Pick<StepRow, 'uid' | 'run' | 'recordCount'>, planned: Fact[] = []): StepRecord => ({
  run: step.run,
  step: step.uid,
  record: step.recordCount + planned.filter((fact) => 'step' in fact && fact.step === step.uid).length + 1,
})
