import { gateTooLarge, type Origin, unavailable, type Work } from '../origin.js'
import type { Reading } from '../reader.js'
import type { Assignment, Summary } from './messages.js'
import { Subprocess } from './subprocess.js'

/** Work that blocks its process gets a second one. An MCP connection and a search index must not be doubled. */
const maxProcesses = { sqlite: 2, page: 2, mcp: 1, search: 1 }

async function receiveReadings(summary: Summary, next: () => Promise<unknown>, work: Work): Promise<Reading[]> {
  // The child counted only its own batch towards the gate's limit.
  if (summary.some((reading) => !reading.ok && reading.detail === gateTooLarge.detail)) work.exceed()
  const sizes = summary.map((reading) => (reading.ok ? (reading.content?.size ?? 0) : 0))
  const refusal = sizes.map(work.admit).findLast(Boolean)
  if (refusal) return summary.map((reading) => (reading.ok ? refusal : reading))

  const totalBytes = sizes.reduce((sum, size) => sum + size, 0)
  await work.hold(totalBytes)
  const all = Buffer.allocUnsafe(totalBytes)
  for (let filled = 0; filled < totalBytes; ) filled += ((await next()) as Buffer).copy(all, filled)
  work.own(all)
  let end = 0
  return summary.map((reading) => {
    if (!reading.ok) return reading
    if (!reading.content) return { ok: true }
    const { size, ...described } = reading.content
    end += size
    return { ok: true, content: { ...described, bytes: all.subarray(end - size, end) } }
  })
}

/**
 * Runs an origin in child processes, for work that would stall every gate's deadline: a synchronous driver, a parser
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

  const recheck: Origin['recheck'] = async (request, work) => {
    const child = leastBusy()
    let hasAnswered = false
    try {
      const job = { operation: 'recheck', request, traceHeaders: work.traceHeaders() } as const
      return await child.run(job, work.signal, async (next) => {
        const summary = (await next()) as Summary
        hasAnswered = true
        return receiveReadings(summary, next, work)
      })
    } catch (error) {
      // A job that waited behind a stuck one goes to another process. After an answer its bytes would count twice.
      if (child.wasStuck && !hasAnswered && !work.signal.aborted) return recheck(request, work)
      throw error
    }
  }

  const resolve: Origin['resolve'] = async (request, work) =>
    leastBusy().run({ operation: 'resolve', request, traceHeaders: {} }, work.signal, (next) => next())

  function close() {
    isClosed = true
    return Promise.all(children.map((child) => child.close()))
  }

  /** Starts a process now, so that the first gate does not wait for it. */
  function start(): Origin {
    leastBusy()
    return { recheck, close }
  }

  return { start, resolve, close }
}
