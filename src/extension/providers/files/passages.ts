import type { Range } from '../../../protocol/types.js'

const MAX_PASSAGE_BYTES = 1500
const MIN_PASSAGE_BYTES = 200

/** Where to cut, best first: before a heading, at a blank line, a line's end, a sentence's end, a space. */
const cuts = [['\n#'], ['\n\n', '\n\r\n'], ['\n'], ['. ', '。'], [' ']].map((marks) =>
  marks.map((mark) => ({ bytes: Buffer.from(mark), keptBytes: mark === '\n#' ? 1 : Buffer.byteLength(mark) })),
)

function lengthOfFirst(text: Buffer): number {
  const window = text.subarray(0, MAX_PASSAGE_BYTES)
  for (const [rank, marks] of cuts.entries()) {
    // A heading or a blank line ends a passage as soon as it is long enough. Other cuts are made only by need.
    const isBreak = rank < 2
    if (!isBreak && text.length <= MAX_PASSAGE_BYTES) return text.length
    for (const { bytes, keptBytes } of marks) {
      const at = isBreak ? window.indexOf(bytes, MIN_PASSAGE_BYTES) : window.lastIndexOf(bytes)
      if (at >= MIN_PASSAGE_BYTES) return at + keptBytes
    }
  }
  let end = MAX_PASSAGE_BYTES
  while (((text[end] ?? 0) & 0xc0) === 0x80) end--
  return end
}

/** Splits valid UTF-8 into ranges that cover it, and never cut a character. */
export function* passagesOf(text: Buffer): Generator<Range> {
  for (let start = 0; start < text.length; ) {
    const end = start + lengthOfFirst(text.subarray(start))
    yield { start, end }
    start = end
  }
}
