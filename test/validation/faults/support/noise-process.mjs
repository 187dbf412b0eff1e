// Does a little work again and again, and reports each time that the machine kept it waiting. It ends with its parent.
import { setTimeout as sleep } from 'node:timers/promises'

const PAUSE_MS = 15
const WORK_MS = 3
/** Timers are this inexact on an idle machine. */
const SLACK_MS = 2

const now = () => performance.timeOrigin + performance.now()

function cpuMsSince(start) {
  const { user, system } = process.cpuUsage(start)
  return (user + system) / 1000
}

while (process.connected) {
  const [fromMs, usage] = [now(), process.cpuUsage()]
  await sleep(PAUSE_MS)
  while (cpuMsSince(usage) < WORK_MS);
  const lostMs = now() - fromMs - PAUSE_MS - cpuMsSince(usage) - SLACK_MS
  if (lostMs > 0) process.send({ fromMs, toMs: now(), lostMs }, () => {})
}
