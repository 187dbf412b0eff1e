// A copy or an index build may take any time, so it has no time limit. A second connection detects a dead server.
import { setTimeout as sleep } from 'node:timers/promises'
import type { Sql } from 'postgres'

const PAUSE_MS = 3000
const ANSWER_MS = 7000
const MISSES = 2
/** A process that is busier than this is reading SQLite: it is not stuck, and may just not have heard the answer. */
const IDLE_UTILIZATION = 0.1

/** Calls `onSilence` if the server stops answering before `signal` aborts. An error is an answer too. */
export async function watchForSilence(probe: Sql, signal: AbortSignal, onSilence: () => void): Promise<void> {
  const pause = (ms: number) => sleep(ms, false, { signal, ref: false }).catch(() => false)
  for (let misses = 0; misses < MISSES; ) {
    await pause(PAUSE_MS)
    if (signal.aborted) return
    const before = performance.eventLoopUtilization()
    const answered = probe`select`.then(
      () => true,
      ({ code }) => !String(code).endsWith('_TIMEOUT'),
    )
    const wasAnswered = await Promise.race([answered, pause(ANSWER_MS)])
    const wasBusy = performance.eventLoopUtilization(before).utilization > IDLE_UTILIZATION
    misses = wasAnswered || wasBusy ? 0 : misses + 1
  }
  if (!signal.aborted) onSilence()
}
