const SLICE_MS = 10

const waiting: (() => void)[] = []
let sliceStartMs: number | undefined

function beginSlice(): void {
  sliceStartMs = performance.now()
  setImmediate(endSlice)
}

const hasTime = (): boolean => performance.now() - (sliceStartMs ?? 0) < SLICE_MS

async function endSlice(): Promise<void> {
  sliceStartMs = undefined
  if (waiting.length === 0) return
  beginSlice()
  // Each runs up to its next wait before the clock is read again.
  while (waiting.length > 0 && hasTime()) await waiting.shift()?.()
}

/**
 * Call it before each piece of a long computation. All of them share one slice of each turn of the event loop, so that
 * deadlines fire on time however many there are.
 */
export function yieldIfDue(): Promise<void> | undefined {
  if (sliceStartMs === undefined) beginSlice()
  return waiting.length === 0 && hasTime() ? undefined : new Promise((resume) => waiting.push(resume))
}
