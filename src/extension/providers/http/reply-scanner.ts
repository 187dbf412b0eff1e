import { isUtf8 } from 'node:buffer'
import { invalid } from '../../driver.js'
import { BACKSLASH, notJson, QUOTE, readStringPart } from './json-string.js'

/** What a reply may hold besides its sources, and a source besides its content. */
const MAX_OUTLINE_BYTES = 256 * 1024
const ENTRY_DEPTH = 3
const [COLON, COMMA, OPEN_LIST, CLOSE_LIST, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from(':,[]{}')
const NOTHING = Buffer.alloc(0)
const PLACEHOLDER = Buffer.from('{}')

export type ScanEvent =
  | { kind: 'content'; field: 'text' | 'base64' }
  /** More of the content that was last announced, unescaped. */
  | { kind: 'piece'; piece: Buffer }
  /** One of `sources`, whose content stands as an empty string. */
  | { kind: 'entry'; entry: unknown }

export function parseJson(bytes: Buffer): unknown {
  try {
    if (isUtf8(bytes)) return JSON.parse(bytes.toString())
  } catch {
    // The parser's message quotes the text.
  }
  throw notJson()
}

/** JSON text with its long parts left out. */
class Outline {
  #bytes = Buffer.allocUnsafe(512)
  length = 0

  push(byte: number): void {
    if (this.length === this.#bytes.length) {
      if (this.length >= MAX_OUTLINE_BYTES) throw invalid('has over 256 KiB that is not the content of a source')
      this.#bytes = Buffer.concat([this.#bytes], this.length * 2)
    }
    this.#bytes[this.length++] = byte
  }

  parse(start = 0): unknown {
    return parseJson(this.#bytes.subarray(start, this.length))
  }
}

/**
 * Splits a reply to `recheck`, as it arrives, into its entries and their content. It follows only strings and
 * nesting: all else is judged by `JSON.parse`, on outlines that stay small.
 */
export class ReplyScanner {
  readonly #reply = new Outline()
  readonly #entry = new Outline()
  #outline = this.#reply
  #state: 'between' | 'string' | 'escape' | 'content' = 'between'
  #depth = 0
  #stringStart = 0
  /** The key whose value comes next. */
  #key: unknown
  #inSources = false
  #leftOver: Buffer = NOTHING;

  *scan(arrived: Buffer): Generator<ScanEvent> {
    const chunk = this.#leftOver.length > 0 ? Buffer.concat([this.#leftOver, arrived]) : arrived
    this.#leftOver = NOTHING
    for (let at = 0; at < chunk.length; at++) {
      if (this.#state === 'content') {
        const { piece, usedBytes, isClosed } = readStringPart(chunk.subarray(at))
        yield { kind: 'piece', piece }
        at += usedBytes
        if (!isClosed) {
          this.#leftOver = chunk.subarray(at)
          return
        }
        this.#state = 'string'
      }
      const event = this.#step(chunk[at] ?? 0)
      if (event) yield event
    }
  }

  /** The whole reply, with `{}` for each entry. */
  end(): unknown {
    return this.#reply.parse()
  }

  #step(byte: number): ScanEvent | undefined {
    if (this.#state !== 'between') {
      this.#outline.push(byte)
      if (this.#state === 'escape') this.#state = 'string'
      else if (byte === BACKSLASH) this.#state = 'escape'
      else if (byte === QUOTE) this.#state = 'between'
      return undefined
    }
    if (byte === OPEN_OBJECT || byte === OPEN_LIST) this.#open(byte)
    else if (byte === COLON) this.#key = this.#outline.parse(this.#stringStart)
    else if (byte === COMMA) this.#key = undefined
    this.#outline.push(byte)
    if (byte === QUOTE) return this.#openString()
    return byte === CLOSE_OBJECT || byte === CLOSE_LIST ? this.#close() : undefined
  }

  #open(byte: number): void {
    this.#depth++
    if (this.#depth === ENTRY_DEPTH - 1) this.#inSources = byte === OPEN_LIST && this.#key === 'sources'
    if (this.#depth === ENTRY_DEPTH && this.#inSources) {
      this.#outline = this.#entry
      this.#entry.length = 0
    }
    this.#key = undefined
  }

  #openString(): ScanEvent | undefined {
    const field = this.#key
    this.#stringStart = this.#outline.length - 1
    this.#state = 'string'
    if (this.#depth !== ENTRY_DEPTH || !this.#inSources || (field !== 'text' && field !== 'base64')) return undefined
    this.#state = 'content'
    return { kind: 'content', field }
  }

  #close(): ScanEvent | undefined {
    this.#key = undefined
    if (this.#depth-- !== ENTRY_DEPTH || !this.#inSources) return undefined
    this.#outline = this.#reply
    for (const byte of PLACEHOLDER) this.#reply.push(byte)
    return { kind: 'entry', entry: this.#entry.parse() }
  }
}
