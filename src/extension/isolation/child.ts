// The program of a child process: it runs one driver for the gateway.
import { setTimeout as sleep } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { asProviderError, type ProviderDriver } from '../driver.js'
import { DriverContext, ReadSession, sourceMemory } from '../reading/session.js'
import type { Assignment, FromChild, Job, ToChild } from './messages.js'

const CLOSE_TIMEOUT_MS = 5000

const memory = sourceMemory()
/** For each job, the function that stops it and frees its memory. */
const jobs = new Map<number, () => void>()
let opened: Promise<Partial<ProviderDriver>> | undefined

async function open({ kind, entry, place }: Assignment): Promise<Partial<ProviderDriver>> {
  switch (kind) {
    case 'sqlite':
      return (await import('../providers/sql/sqlite.js')).openSqlite(entry, place)
    case 'page':
      return (await import('../providers/web/selector.js')).openSelectingWeb(entry)
    case 'mcp':
      return (await import('../providers/mcp/mcp.js')).openMcp(entry, place)
    case 'search':
      return (await import('../providers/files/search.js')).openSearch(entry, place)
  }
}

const send = (message: FromChild) => process.send?.(message, undefined, {}, () => {})

async function run(id: number, job: Job): Promise<void> {
  const controller = new AbortController()
  const session = new ReadSession(controller.signal, memory)
  const context = new DriverContext(session, '', job.plan, job.traceHeaders, undefined, job.token)
  jobs.set(id, () => {
    controller.abort()
    session.lease.release()
  })
  try {
    const driver = await opened
    const result =
      job.operation === 'recheck' ? driver?.recheck?.(job.request, context) : driver?.resolve?.(job.request, context)
    send({ type: 'result', id, value: await result })
  } catch (error) {
    const { code, message, fix, retryAfterMs } = asProviderError(error)
    send({ type: 'error', id, code, detail: message, fix, retryAfterMs })
  }
}

process.on('message', (message: ToChild) => {
  if (message.type === 'assign') {
    // The other kinds never block for long, and an MCP server needs the orderly end below.
    if (['sqlite', 'page'].includes(message.assignment.kind))
      new Worker(new URL('./watchdog-thread.js', import.meta.url), { workerData: message.gatewayPid }).unref()
    opened = open(message.assignment)
    // Each job reports the failure.
    void opened.catch(() => {}).then(() => send({ type: 'ready' }))
  } else if (message.type === 'end') {
    jobs.get(message.id)?.()
    jobs.delete(message.id)
    send({ type: 'ended', id: message.id })
  } else void run(message.id, message.job)
})

// A signal to the whole process group must not cut short the gates that the gateway still finishes.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {})

process.on('disconnect', async () => {
  await Promise.race([opened?.then((driver) => driver.close?.()).catch(() => {}), sleep(CLOSE_TIMEOUT_MS)])
  process.exit()
})
