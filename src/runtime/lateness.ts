// How late timers have been firing, which shows how long a denial will take to be sent.

/** An event loop that keeps up is never later than this. */
const USUAL_MS = 40
const HALF_LIFE_MS = 2000
/** A denial takes a turn of the event loop to begin, one to be recorded, and one to be sent. */
const TURNS_PER_DENIAL = 3
/** So few can't make each other's denials late. */
const FEW_REQUESTS = 64
const MS_PER_DENIAL = 0.5

/** The highest value so far, halved for each `HALF_LIFE_MS` since. */
function fadingPeak(): (value?: number) => number {
  let peak = { value: 0, atMs: 0 }
  return (value = 0) => {
    const atMs = performance.now()
    const faded = peak.value * 0.5 ** ((atMs - peak.atMs) / HALF_LIFE_MS)
    if (value > faded) peak = { value, atMs }
    return Math.max(value, faded)
  }
}

const lateness = fadingPeak()

export const noteLateness = (lateMs: number): void => void lateness(lateMs)

/** A crowd that has just been denied is likely to come back. */
const crowd = fadingPeak()

/** How much before its deadline a request should end, with this many under way. It is 0 unless the process is swamped. */
export function headroomMs(requests: number): number {
  const recent = crowd(requests)
  if (recent <= FEW_REQUESTS) return 0
  return (recent - FEW_REQUESTS) * MS_PER_DENIAL + TURNS_PER_DENIAL * Math.max(0, lateness() - USUAL_MS)
}
