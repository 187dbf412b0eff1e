import { fork } from 'node:child_process'
import { once } from 'node:events'

const TICK_MS = 20
const SLACK_MS = 2

interface Delay {
  fromMs: number
  toMs: number
  lostMs: number
}

type Interval = [fromMs: number, toMs: number]

const lostIn = (delays: Delay[], intervals: Interval[]) =>
  delays
    .filter(({ fromMs, toMs }) => intervals.some(([start, end]) => toMs > start && fromMs < end))
    .reduce((sum, { lostMs }) => sum + lostMs, 0)

/**
 * The delays that are not a gateway's fault: those of a process that has nothing to do with it, and those of the
 * test's own event loop, which sends the requests and reads the answers. Times are those of `performance.now()`.
 */
export function measureNoise() {
  const ofMachine: Delay[] = []
  const ofTest: Delay[] = []
  const child = fork(new URL('./noise-process.mjs', import.meta.url), { execArgv: [] })
  const exited = once(child, 'exit')
  const { timeOrigin } = performance
  child.on('message', ({ fromMs, toMs, lostMs }: Delay) =>
    ofMachine.push({ fromMs: fromMs - timeOrigin, toMs: toMs - timeOrigin, lostMs }),
  )
  let fromMs = performance.now()
  const timer = setInterval(() => {
    const toMs = performance.now()
    const lostMs = toMs - fromMs - TICK_MS - SLACK_MS
    if (lostMs > 0) ofTest.push({ fromMs, toMs, lostMs })
    fromMs = toMs
  }, TICK_MS)

  return {
    /** The machine's count twice: a scheduler lets a process that mostly sleeps go before a busy gateway. */
    lostMs: (...intervals: Interval[]) => 2 * lostIn(ofMachine, intervals) + lostIn(ofTest, intervals),
    async stop() {
      clearInterval(timer)
      child.kill()
      await exited
    },
  }
}
