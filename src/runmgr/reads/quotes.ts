// Finds a quote as it stands, or else with any run of white space standing for any other.
import type { Pause } from '../../extension/passages/lines.js'
import type { Content } from '../../extension/reader.js'
import type { Range } from '../../protocol/types.js'

const PIECE_LENGTH = 64 * 1024
const SPACES = /\s+/g

/** A stretch of the text that splits neither a run of white space nor a character. */
interface Piece {
  text: string
  startByte: number
  /** Where it begins in the folded text. */
  startFolded: number
}

async function fold(text: string, pause: Pause): Promise<{ folded: string; pieces: Piece[] }> {
  const pieces: Piece[] = []
  const boundary = /[^\s\udc00-\udfff]|$/g
  let [folded, startByte] = ['', 0]
  for (let start = 0; start < text.length; ) {
    await pause()
    boundary.lastIndex = Math.min(start + PIECE_LENGTH, text.length)
    const piece = text.slice(start, boundary.exec(text)?.index)
    pieces.push({ text: piece, startByte, startFolded: folded.length })
    folded += piece.replace(SPACES, ' ')
    startByte += Buffer.byteLength(piece)
    start += piece.length
  }
  return { folded, pieces }
}

function byteOffsetOf(foldedOffset: number, pieces: Piece[]): number {
  const { text, startByte, startFolded } = pieces.findLast((piece) => piece.startFolded <= foldedOffset) as Piece
  let offset = foldedOffset - startFolded
  for (const run of text.matchAll(SPACES)) {
    if (run.index >= offset) break
    offset += run[0].length - 1
  }
  return startByte + Buffer.byteLength(text.slice(0, offset))
}

/** Answers with the range of a quote's first occurrence. The text is folded once, and only if that is needed. */
export function quoteFinder({ bytes, isText }: Content, pause: Pause): (quote: string) => Promise<Range | undefined> {
  let folding: ReturnType<typeof fold> | undefined
  return async (quote) => {
    const needle = Buffer.from(quote)
    const start = bytes.indexOf(needle)
    if (start >= 0) return { start, end: start + needle.length }
    if (!isText || !/\s/.test(quote)) return undefined
    folding ??= fold(bytes.toString(), pause)
    const { folded, pieces } = await folding
    const words = quote.replace(SPACES, ' ')
    const at = folded.indexOf(words)
    return at < 0 ? undefined : { start: byteOffsetOf(at, pieces), end: byteOffsetOf(at + words.length, pieces) }
  }
}
