import { type DriverContext, gateTooLarge, type Outcome, type ProviderDriver, unavailable } from '../driver.js'
import type { RecheckRequest } from '../provider.js'
import type { DigestPlan } from '../reading/session.js'
import type { Assignment } from './messages.js'
import { Subprocess } from './subprocess.js'

/** A driver that blocks its process gets a second one. An MCP connection and a search index must not be doubled. */
const maxProcesses = { sqlite: 2, page: 2, mcp: 1, search: 1 }

/** Counts what a child has read towards the gate's limits: the child knew only its own batch. */
async function admitAll(outcomes: Outcome[], context: DriverContext): Promise<Outcome[]> {
  if (outcomes.some((outcome) => !outcome.ok && outcome.detail === gateTooLarge.detail)) context.exceed()
  const sizes = outcomes.map((outcome) => (outcome.ok && outcome.size) || 0)
  const refusal = sizes.map((size) => context.admit(size)).findLast(Boolean)
  if (refusal) return outcomes.map((outcome) => (outcome.ok ? refusal : outcome))
  if (context.plan.keepsContent) await context.hold(sizes.reduce((sum, size) => sum + size, 0))
  return outcomes
}

/** A request may be one source of a large batch, and its plan is copied to the child. */
function planFor({ sources }: RecheckRequest, plan: DigestPlan): DigestPlan {
  const ids = sources.map(({ id }) => id).filter((id) => plan.parts.has(id))
  return { ...plan, parts: new Map(ids.map((id) => [id, plan.parts.get(id) ?? []])) }
}

/**
 * Runs a driver in child processes, for work that would stall every gate's deadline: a synchronous driver, a parser
 * that does not stream. Unlike a worker thread, a process can be stopped in the middle of native code.
 */
export function isolate(assignment: Assignment) {
  let children: Subprocess[] = []
  let isClosed = false

  function leastBusy(): Subprocess {
    if (isClosed) throw unavailable('The gateway is stopping.')
    children = children.filter(({ isAlive }) => isAlive)
    const [best] = children.toSorted((a, b) => Number(a.mayBeStuck) - Number(b.mayBeStuck) || a.load - b.load)
    if (best && ((best.load < 2 && !best.mayBeStuck) || children.length >= maxProcesses[assignment.kind])) return best
    const child = new Subprocess(assignment)
    children.push(child)
    return child
  }

  const recheck: ProviderDriver['recheck'] = async (request, context) => {
    const child = leastBusy()
    const { traceHeaders, token, signal } = context
    const plan = planFor(request, context.plan)
    let hasAnswered = false
    try {
      return await child.run({ operation: 'recheck', request, plan, traceHeaders, token }, signal, (outcomes) => {
        hasAnswered = true
        return admitAll(outcomes as Outcome[], context)
      })
    } catch (error) {
      // A job that waited behind a stuck one goes to another process. After an answer its bytes would count twice.
      if (child.wasStuck && !hasAnswered && !signal.aborted) return recheck(request, context)
      throw error
    }
  }

  const resolve: ProviderDriver['resolve'] = async (request, { plan, signal }) =>
    leastBusy().run({ operation: 'resolve', request, plan, traceHeaders: {} }, signal, async (reply) => reply)

  function close() {
    isClosed = true
    return Promise.all(children.map((child) => child.close()))
  }

  /** Starts a process now, so that the first gate does not wait for it. */
  function start(): ProviderDriver {
    leastBusy()
    return { recheck, close }
  }

  return { start, resolve, close }
}
