// Finds the records that a request names, or refuses it.
import { Problem } from '../protocol/errors.js'
import type { Fact, StepRecord } from '../protocol/facts.js'
import type { Project } from '../protocol/types.js'
import type { Connection } from '../store/database.js'
import { type AttemptRow, findAttempt } from '../store/queries/attempts.js'
import { findProject } from '../store/queries/projects.js'
import { findScope, type Scope, scopeByUid } from '../store/queries/scope.js'
import { findStep, type StepRow, stepByUid } from '../store/queries/steps.js'
import type { Call } from './call.js'

export const noSuchProject = (): Problem => new Problem('not_found', 'The project does not exist.')

export async function requireProject(connection: Connection, id: string): Promise<Project> {
  const project = await findProject(connection, id)
  if (!project) throw noSuchProject()
  return project
}

export async function notFound({ store, project }: Call, kind: string): Promise<never> {
  await requireProject(store.reader, project)
  throw new Problem('not_found', `The ${kind} does not exist in this project.`)
}

function erased(): never {
  throw new Problem('not_found', 'The run has been erased.')
}

export const currentScope = async (connection: Connection, run: string): Promise<Scope> =>
  (await scopeByUid(connection, run)) ?? erased()

export const currentStep = async (connection: Connection, uid: string): Promise<StepRow> =>
  (await stepByUid(connection, uid)) ?? erased()

export const requireRun = async (call: Call, id: string): Promise<Scope> =>
  (await findScope(call.store.reader, call.project, id)) ?? notFound(call, 'run')

export async function requireStep(call: Call, id: string): Promise<{ scope: Scope; step: StepRow }> {
  const step = (await findStep(call.store.reader, call.project, id)) ?? (await notFound(call, 'step'))
  return { step, scope: await currentScope(call.store.reader, step.run) }
}

export async function requireAttempt(
  call: Call,
  id: string,
): Promise<{ scope: Scope; step: StepRow; attempt: AttemptRow }> {
  const attempt = (await findAttempt(call.store.reader, call.project, id)) ?? (await notFound(call, 'attempt'))
  const step = await currentStep(call.store.reader, attempt.step)
  return { attempt, step, scope: await currentScope(call.store.reader, step.run) }
}

/** In a run that has ended or is halted this lets the request go on, to the denial that says so. */
export function requireOpen(step: StepRow, scope: Scope): StepRow {
  if (step.status === 'open' || scope.status !== 'running') return step
  throw new Problem('step_closed', `The step is closed: its status is ${step.status}.`)
}

/** `planned` are the facts that come before this one in the same transaction. */
export const nextRecord = (step: Pick<StepRow, 'uid' | 'run' | 'recordCount'>, planned: Fact[] = []): StepRecord => ({
  run: step.run,
  step: step.uid,
  record: step.recordCount + planned.filter((fact) => 'step' in fact && fact.step === step.uid).length + 1,
})
