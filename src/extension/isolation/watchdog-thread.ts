// Ends a child process whose gateway has died. Its main thread may be stuck in a query, and never hear of that.
import { workerData as gatewayPid } from 'node:worker_threads'

const CHECK_INTERVAL_MS = 500

setInterval(() => {
  if (process.ppid !== gatewayPid) process.kill(process.pid, 'SIGKILL')
}, CHECK_INTERVAL_MS)
