// The passage of a range is the whole lines that it touches. It is stored as a token that holds none of its text.
import { sha256 } from '../../protocol/digest.js'
import type { Range } from '../../protocol/types.js'
import type { Part } from '../reader.js'
import { areWholeLines, forEachLine, lineEndAt, lineStartAt, type Pause } from './lines.js'
import { type Sought, search } from './search.js'

/** The anchor is the rarest of a passage's first lines. */
const MAX_ANCHOR_CHOICES = 64
const ENDINGS = ['', '\n', '\r\n']

interface Passage extends Sought {
  start: number
  /** The CR and LF that followed it. A range may end in those. */
  endingBytes: number
}

const toToken = ({ start, length, anchor, fingerprint, endingBytes, sha256 }: Passage): string =>
  [start, length, anchor, fingerprint, endingBytes, sha256].join('.')

function fromToken(token = ''): Passage {
  const fields = token.split('.')
  const [start = 0, length = 0, anchor = 0, fingerprint = 0, endingBytes = 0] = fields.map(Number)
  return { start, length, anchor, fingerprint, endingBytes, sha256: fields[5] ?? '' }
}

async function describe(
  bytes: Buffer,
  start: number,
  { end, endingBytes }: ReturnType<typeof lineEndAt>,
  pause: Pause,
) {
  const text = bytes.subarray(start, end)
  const lines: Pick<Passage, 'anchor' | 'fingerprint'>[] = []
  await forEachLine(text, pause, (anchor, fingerprint) => lines.push({ anchor, fingerprint }) < MAX_ANCHOR_CHOICES)
  return { start, length: text.length, endingBytes, sha256: sha256(text), lines }
}

/** A token for each range. `undefined` where the passage stands more than once, since the wrong copy could stand in for it. */
export async function passagesOf(
  bytes: Buffer,
  ranges: readonly Range[],
  pause: Pause,
): Promise<(string | undefined)[]> {
  const described = new Map<string, Awaited<ReturnType<typeof describe>>>()
  const keys: string[] = []
  for (const range of ranges) {
    await pause()
    const [start, last] = [lineStartAt(bytes, range.start), lineEndAt(bytes, range.end - 1)]
    const key = `${start} ${last.end}`
    keys.push(key)
    if (!described.has(key)) described.set(key, await describe(bytes, start, last, pause))
  }

  const counts = new Map([...described.values()].flatMap(({ lines }) => lines.map((line) => [line.fingerprint, 0])))
  const countOf = ({ fingerprint }: Pick<Passage, 'fingerprint'>) => counts.get(fingerprint) ?? 0
  await forEachLine(bytes, pause, (_, fingerprint) => {
    const count = counts.get(fingerprint)
    if (count !== undefined) counts.set(fingerprint, count + 1)
    return true
  })
  const passages = new Map<string, Passage>()
  for (const [key, { lines, ...passage }] of described) {
    const rarest = lines.reduce((best, line) => (countOf(line) < countOf(best) ? line : best))
    if (passage.length > 0) passages.set(key, { ...passage, ...rarest })
  }

  const mayRepeat = [...passages.values()].filter((passage) => countOf(passage) > 1)
  const { offsets, isComplete } = await search(bytes, mayRepeat, 2, pause)
  const isAlone = (passage: Passage) =>
    countOf(passage) === 1 || (isComplete && offsets.get(passage.sha256)?.length === 1)
  return keys
    .map((key) => passages.get(key))
    .map((passage) => (passage && isAlone(passage) ? toToken(passage) : undefined))
}

interface Found {
  /** Where the part stands now. */
  range: Range
  /** The part as it was. Only the line ending after its passage may differ now. */
  bytes(): Buffer
}

function partAt(
  bytes: Buffer,
  offset: number,
  { start, length, endingBytes }: Passage,
  part: Range,
): Found | undefined {
  const [from, to] = [part.start - start, part.end - start]
  if (from < 0 || to > length + endingBytes) return undefined
  const lines = bytes.subarray(offset, offset + length)
  const withEnding = () => Buffer.concat([lines, Buffer.from(ENDINGS[endingBytes] ?? '')])
  return {
    range: { start: offset + from, end: offset + to },
    bytes: () => (to > length ? withEnding() : lines).subarray(from, to),
  }
}

/** Finds parts of an earlier version by their passages. A part whose passage is gone is `undefined`. */
export async function findParts(
  bytes: Buffer,
  parts: readonly Part[],
  pause: Pause,
): Promise<Map<Part, Found | undefined>> {
  const passages = new Map(parts.map(({ passage }) => [passage, fromToken(passage)]))
  const moved = new Set<Passage>()
  for (const passage of passages.values()) {
    await pause()
    const [start, end] = [passage.start, passage.start + passage.length]
    if (!areWholeLines(bytes, start, end) || sha256(bytes.subarray(start, end)) !== passage.sha256) moved.add(passage)
  }
  const { offsets } = await search(bytes, [...moved], 1, pause)
  return new Map(
    parts.map((part) => {
      const passage = passages.get(part.passage) as Passage
      const offset = moved.has(passage) ? offsets.get(passage.sha256)?.[0] : passage.start
      return [part, offset === undefined ? undefined : partAt(bytes, offset, passage, part)]
    }),
  )
}
