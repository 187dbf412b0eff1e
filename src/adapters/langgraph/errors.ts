// Errors on their way from a node to an error handler or the caller.
import { type DeniedError, isDenied, type Run, type Use } from '../../client/index.js'
import { nodeOfStep } from './engine.js'

const throwers = new WeakMap<object, string>()

export function noteThrower(error: object, stepId: string): void {
  throwers.set(error, stepId)
}

/** The error, and those that it wraps: LangGraph joins the errors of parallel nodes. */
function chainOf(error: unknown): object[] {
  const found = new Set([error])
  for (const each of found) {
    if (each instanceof AggregateError) for (const inner of each.errors) found.add(inner)
    if (each instanceof Error) found.add(each.cause)
  }
  return [...found].filter((each) => typeof each === 'object' && each !== null)
}

export const denialIn = (error: unknown): DeniedError | undefined => chainOf(error).find(isDenied)

/** LangGraph swallows an error that it has given to a handler, even if the handler throws it again. */
export const copyOf = (denial: DeniedError): DeniedError =>
  Object.assign(Object.setPrototypeOf(new Error(denial.message), Object.getPrototypeOf(denial)), denial)

/** A checkpoint keeps only the name and the message of an error. */
export const wasDenial = (error: Error): boolean => error.name === 'DeniedError'

/** An error may quote what the failed node had read, so its handler uses that node's tries. */
export async function usesOfError(run: Run, node: string, error: Error & { pregelTaskId?: string }): Promise<Use[]> {
  const steps = (await run.steps()).filter(({ status }) => status !== 'discarded')
  const failed = steps.filter(({ status }) => status !== 'succeeded')
  const own = failed.filter(({ name }) => nodeOfStep(name) === node)
  // An error from a checkpoint names no task. If the node has no steps of its own, it may be a subgraph.
  const restored = own.length > 0 ? own : failed
  const tries = error.pregelTaskId ? steps.filter(({ name }) => name === `${node}#${error.pregelTaskId}`) : restored
  const ids = [...tries.map(({ id }) => id), ...chainOf(error).flatMap((each) => throwers.get(each) ?? [])]
  return [...new Set(ids)].map((stepId) => ({ stepId, unfinished: true }))
}
