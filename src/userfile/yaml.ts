import { type Document, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument } from 'yaml'
import { type Position, UserFileError } from './errors.js'
import { linkNodes } from './nodes.js'

export { type Position, UserFileError }

const MAX_ALIASED_VALUES = 1_000_000

export interface YamlFile {
  /** `null` for a file that is empty or all comments. */
  value: unknown
  document: Document
  /** The decoded text, which the ranges in `document` refer to. */
  text: string
  positionAt(offset: number): Position
  /** Where the key or entry at `path` stands, or the nearest one above it. */
  positionOf(path: readonly PropertyKey[]): Position
}

/** UTF-8, or UTF-16 with a byte order mark, as Windows tools write it. */
export function decode(bytes: Uint8Array): string {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0)
  const encoding = mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8'
  try {
    const text = new TextDecoder(encoding, { fatal: true }).decode(bytes)
    if (!text.includes('\0')) return text.replace(/\r\n?/g, '\n')
  } catch {
    // Reported below.
  }
  throw new UserFileError('is not UTF-8 text. Save it as UTF-8')
}

function offsetOf(node: unknown, path: readonly PropertyKey[]): number | undefined {
  const [key, ...rest] = path
  if (isMap(node)) {
    const pair = node.items.find((item) => isScalar(item.key) && item.key.value === key)
    return pair && (offsetOf(pair.value, rest) ?? (isNode(pair.key) ? pair.key.range?.[0] : undefined))
  }
  const entry = isSeq(node) && typeof key === 'number' ? node.items[key] : undefined
  return isNode(entry) ? (offsetOf(entry, rest) ?? entry.range?.[0]) : undefined
}

/** What comes along when text is pasted. The parser's own message for these is about something else. */
function likelyCause(text: string): string | undefined {
  if (/^\s*```/.test(text)) return 'it starts with a Markdown fence. Remove the lines with ```'
  if (/^ *\u00a0|:\u00a0/m.test(text))
    return 'it has a non-breaking space in an indent or after a colon. Type a plain space there'
  if (/^\s*\/[/*]/m.test(text)) return 'a comment starts with //. Start it with #'
  return undefined
}

/** Parses YAML, and so JSON. Keys are always text: an actor `007` is not the number 7. */
export function parseYamlFile(bytes: Uint8Array, maxAliasedValues = MAX_ALIASED_VALUES): YamlFile {
  const text = decode(bytes)
  const lineCounter = new LineCounter()
  const document = parseDocument(text, {
    lineCounter,
    prettyErrors: false,
    stringKeys: true,
    merge: true,
    uniqueKeys: false,
  })
  const positionAt = (offset: number): Position => {
    const { line, col } = lineCounter.linePos(offset)
    return { line, column: col }
  }
  const [error] = [...document.errors, ...document.warnings.filter(({ code }) => code === 'TAG_RESOLVE_FAILED')]
  if (error) {
    // After a colon the parser quotes the offending text.
    throw new UserFileError(
      `is not valid YAML: ${likelyCause(text) ?? error.message.split(': ')[0]}`,
      positionAt(error.pos[0]),
    )
  }
  const positionOf = (path: readonly PropertyKey[]) => positionAt(offsetOf(document.contents, path) ?? 0)
  linkNodes(document.contents, maxAliasedValues, positionAt)
  try {
    return { value: document.toJS({ maxAliasCount: -1 }), document, text, positionAt, positionOf }
  } catch {
    throw new UserFileError('is not valid YAML: << must be followed by a map, or a list of maps')
  }
}
