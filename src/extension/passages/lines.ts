// Lines end at LF. Neither that nor a CR before it is a part of the line.
const [LF, CR] = [0x0a, 0x0d]
const FNV_OFFSET = 0x811c9dc5
const FNV_PRIME = 0x01000193
/** About a millisecond of work. */
const SLICE_BYTES = 512 * 1024

/** Lets other requests run, and throws after an abort. */
export type Pause = () => Promise<void>

export const lineStartAt = (bytes: Buffer, offset: number): number =>
  offset === 0 ? 0 : bytes.lastIndexOf(LF, offset - 1) + 1

/** Where the line that holds this offset ends, and how many bytes of CR and LF follow. */
export function lineEndAt(bytes: Buffer, offset: number): { end: number; endingBytes: number } {
  const lineFeed = bytes.indexOf(LF, offset)
  if (lineFeed < 0) return { end: bytes.length, endingBytes: 0 }
  return bytes[lineFeed - 1] === CR ? { end: lineFeed - 1, endingBytes: 2 } : { end: lineFeed, endingBytes: 1 }
}

export function areWholeLines(bytes: Buffer, start: number, end: number): boolean {
  const isStart = start === 0 || bytes[start - 1] === LF
  const isEnd = bytes[end] === LF ? bytes[end - 1] !== CR : bytes[end] === CR && bytes[end + 1] === LF
  return isStart && (isEnd || end === bytes.length)
}

/** Calls `visit` with the offset and the FNV-1a hash of each line. It stops once `visit` answers false. */
export async function forEachLine(
  bytes: Buffer,
  pause: Pause,
  visit: (start: number, fingerprint: number) => boolean | Promise<boolean>,
): Promise<void> {
  const line = { start: 0, at: 0, hash: FNV_OFFSET | 0 }
  for (let sliceEnd = 0; line.at <= bytes.length; ) {
    if (line.at >= sliceEnd) {
      await pause()
      sliceEnd = line.at + SLICE_BYTES
    }
    if (!hashToLineEnd(bytes, line, sliceEnd)) continue
    const goesOn = visit(line.start, line.hash >>> 0)
    if (goesOn !== true && !(await goesOn)) return
    line.start = ++line.at
    line.hash = FNV_OFFSET | 0
  }
}

/** False if `sliceEnd` comes first. */
function hashToLineEnd(bytes: Buffer, line: { at: number; hash: number }, sliceEnd: number): boolean {
  let { at, hash } = line
  const end = Math.min(sliceEnd, bytes.length)
  for (; at < end; at++) {
    const byte = bytes[at] as number
    if (byte === LF) break
    if (byte !== CR) hash = Math.imul(hash ^ byte, FNV_PRIME)
  }
  line.at = at
  line.hash = hash
  return at < end || at === bytes.length
}
