// The program of a child process: it runs one origin for the gateway.
import { setTimeout as sleep } from 'node:timers/promises'
import { Worker } from 'node:worker_threads'
import { asFault, type Origin, type Work } from '../origin.js'
import type { Reading } from '../reader.js'
import { ByteBudget, Share } from '../reading/budget.js'
import { Visit } from '../reading/visit.js'
import type { Assignment, FromChild, Job, Summary, ToChild } from './messages.js'

const PIECE_BYTES = 512 * 1024
const CLOSE_TIMEOUT_MS = 5000

const traffic = { budget: new ByteBudget(), requests: 0 }
const share = new Share()
const jobs = new Map<number, { results: AsyncGenerator<unknown>; end(): void }>()
let opened: Promise<Partial<Origin>> | undefined

async function open({ kind, entry, place }: Assignment): Promise<Partial<Origin>> {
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

function summarise(reading: Reading): Summary[number] {
  if (!reading.ok) return reading
  if (!reading.content) return { ok: true }
  const { bytes, ...described } = reading.content
  return { ok: true, content: { ...described, size: bytes.length } }
}

function* piecesOf(readings: Reading[]): Generator<Buffer> {
  let parts: Buffer[] = []
  let size = 0
  for (const reading of readings) {
    const bytes = reading.ok ? reading.content?.bytes : undefined
    for (let start = 0; bytes && start < bytes.length; start += PIECE_BYTES) {
      parts.push(bytes.subarray(start, start + PIECE_BYTES))
      size += Math.min(PIECE_BYTES, bytes.length - start)
      if (size < PIECE_BYTES) continue
      yield Buffer.concat(parts)
      parts = []
      size = 0
    }
  }
  yield Buffer.concat(parts)
}

async function* resultsOf(job: Job, work: Work): AsyncGenerator<unknown> {
  const origin = await opened
  if (job.operation === 'resolve') return yield await origin?.resolve?.(job.request, work)
  const readings = (await origin?.recheck?.(job.request, work)) ?? []
  yield readings.map(summarise)
  yield* piecesOf(readings)
}

function start(id: number, job: Job): void {
  const controller = new AbortController()
  const visit = new Visit(traffic, controller.signal)
  const work = { ...visit.workFor(share), traceHeaders: () => job.traceHeaders }
  const end = () => {
    controller.abort()
    visit.finish()
    visit.release()
  }
  jobs.set(id, { results: resultsOf(job, work), end })
}

const send = (message: FromChild) => process.send?.(message, undefined, {}, () => {})

async function sendNext(id: number): Promise<void> {
  try {
    send({ type: 'result', id, value: (await jobs.get(id)?.results.next())?.value })
  } catch (error) {
    const { code, message, fix } = asFault(error)
    send({ type: 'fault', id, code, detail: message, fix })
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
    jobs.get(message.id)?.end()
    jobs.delete(message.id)
    send({ type: 'ended', id: message.id })
  } else {
    if (message.type === 'start') start(message.id, message.job)
    void sendNext(message.id)
  }
})

// A signal to the whole process group must not cut short the gates that the gateway still finishes.
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => {})

process.on('disconnect', async () => {
  await Promise.race([opened?.then((origin) => origin.close?.()).catch(() => {}), sleep(CLOSE_TIMEOUT_MS)])
  process.exit()
})
