// Ends a rendering process that passes a bound, or whose parent has died. Its main thread may never yield.
import { writeSync } from 'node:fs'
import { parentPort, workerData } from 'node:worker_threads'
import { VERDICT_FD, type Watch } from './bounds.js'

const CHECK_INTERVAL_MS = 20

const { cpuMs, memoryBytes, parentPid }: Watch = workerData
let timer: NodeJS.Timeout | undefined

function end(verdict: 'time' | 'memory' | ''): void {
  try {
    writeSync(VERDICT_FD, verdict)
  } finally {
    process.kill(process.pid, 'SIGKILL')
  }
}

function check(before: NodeJS.CpuUsage): void {
  const { user, system } = process.cpuUsage(before)
  if (process.ppid !== parentPid) end('')
  if (user + system > cpuMs * 1000) end('time')
  // This counts buffers too, which a limit on the heap does not.
  if (process.memoryUsage.rss() > memoryBytes) end('memory')
}

/** Gets the processor time at the start of a job, and `null` at its end. */
parentPort?.on('message', (before: NodeJS.CpuUsage | null) => {
  clearInterval(timer)
  if (before) timer = setInterval(check, CHECK_INTERVAL_MS, before)
})
