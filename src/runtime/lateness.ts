// How late timers have been firing, which shows how long a denial will take to be sent.

/** An event loop that keeps up is never later than this. */
const USUAL_MS = 40
const HALF_LIFE_MS = 2000
/** A denial takes a turn of the event loop to begin, one to be recorded, and one to be sent. */
const TURNS_PER_DENIAL = 3
/** So few can't make each other's denials late. */
const FEW_REQUESTS = 64
const MS_PER_DENIAL = 0.5

let worst = { lateMs: 0, atMs: 0 }

const fadedMs = (): number => worst.lateMs * 0.5 ** ((performance.now() - worst.atMs) / HALF_LIFE_MS)

export function noteLateness(lateMs: number): void {
  if (lateMs > fadedMs()) worst = { lateMs, atMs: performance.now() }
}

/** How much before its deadline a request should end, with this many under way. It is 0 unless the process is swamped. */
export function headroomMs(requests: number): number {
  if (requests <= FEW_REQUESTS) return 0
  return (requests - FEW_REQUESTS) * MS_PER_DENIAL + TURNS_PER_DENIAL * Math.max(0, fadedMs() - USUAL_MS)
}
