// `pick` and `omit`. It reads the JSON text itself, because `JSON.parse` rounds numbers and hides a repeated key.
import { type Task, unreadable } from './task.js'
import { decodeText } from './text.js'

const MAX_DEPTH = 512
const NUMBER = /-?(0|[1-9]\d*)(?:\.(\d+))?(?:[eE]([+-]?\d+))?/y
const LITERAL = /true|false|null/y

const notJson = () => unreadable('This source is not JSON.')

/** A number's significant digits and their place, which are equal exactly if the values are. */
function decimalOf(number: string): string {
  NUMBER.lastIndex = 0
  const [, whole = '', fraction = '', exponent = '0'] = NUMBER.exec(number) ?? []
  const digits = whole + fraction
  const start = digits.search(/[1-9]/)
  if (start < 0) return '0'
  let end = digits.length
  while (digits[end - 1] === '0') end--
  return `${digits.slice(start, end)}e${Number(exponent) + whole.length - start}`
}

function canonicalNumber(token: string): string {
  const value = Number(token)
  const text = String(value)
  return text === token || (Number.isFinite(value) && decimalOf(text) === decimalOf(token)) ? text : token
}

/** What is left of each pointer that leads into a value. An empty one points at the value itself. */
type Paths = readonly (readonly string[])[]

const into = (paths: Paths, key: string | number): Paths =>
  paths.length === 0 ? paths : paths.filter(([name]) => name === '*' || name === `${key}`).map((path) => path.slice(1))

class Selector {
  #at = 0

  constructor(private readonly json: string) {}

  /** `undefined` if nothing of the document is kept. */
  select(paths: Paths, keeps: boolean): string | undefined {
    const text = this.#value(paths, keeps, 0)
    if (this.#peek() !== undefined) throw notJson()
    return text
  }

  /** With `keeps`, only what the paths point at is kept. Without, all else is. */
  #value(paths: Paths, keeps: boolean, depth: number): string | undefined {
    if (depth > MAX_DEPTH) throw unreadable(`This JSON is nested more than ${MAX_DEPTH} levels deep.`)
    if (paths.some((path) => path.length === 0)) return this.#value([], !keeps, depth)
    const first = this.#peek()
    if (first === '{') return this.#object(paths, keeps, depth + 1)
    if (first === '[') return this.#array(paths, keeps, depth + 1)
    const text = first === '"' ? JSON.stringify(this.#string()) : this.#numberOrLiteral()
    return keeps ? undefined : text
  }

  #object(paths: Paths, keeps: boolean, depth: number): string | undefined {
    const members = new Map<string, string | undefined>()
    this.#list('}', () => {
      const key = this.#string()
      if (members.has(key)) throw unreadable('This JSON has a key twice in one object.')
      if (!this.#take(':')) throw notJson()
      members.set(key, this.#value(into(paths, key), keeps, depth))
    })
    const kept = [...members.keys()].filter((key) => members.get(key) !== undefined)
    if (keeps && kept.length === 0) return undefined
    // RFC 8785 orders keys by UTF-16 code units, as `sort` does.
    const texts = kept.sort().map((key) => `${JSON.stringify(key)}:${members.get(key)}`)
    return `{${commaSeparated(texts)}}`
  }

  #array(paths: Paths, keeps: boolean, depth: number): string | undefined {
    const elements: string[] = []
    let isKept = !keeps
    this.#list(']', () => {
      const element = this.#value(into(paths, elements.length), keeps, depth)
      isKept ||= element !== undefined
      elements.push(element ?? 'null')
    })
    return isKept ? `[${commaSeparated(elements)}]` : undefined
  }

  #list(closing: string, readEntry: () => void): void {
    this.#at++
    if (this.#take(closing)) return
    do readEntry()
    while (this.#take(','))
    if (!this.#take(closing)) throw notJson()
  }

  #string(): string {
    if (this.#peek() !== '"') throw notJson()
    const { json } = this
    const start = this.#at++
    while (this.#at < json.length && json[this.#at] !== '"') this.#at += json[this.#at] === '\\' ? 2 : 1
    try {
      return JSON.parse(json.slice(start, ++this.#at))
    } catch {
      throw notJson()
    }
  }

  #numberOrLiteral(): string {
    NUMBER.lastIndex = LITERAL.lastIndex = this.#at
    const number = NUMBER.exec(this.json)?.[0]
    const token = number ?? LITERAL.exec(this.json)?.[0]
    if (!token) throw notJson()
    this.#at += token.length
    return number ? canonicalNumber(number) : token
  }

  #take(character: string): boolean {
    if (this.#peek() !== character) return false
    this.#at++
    return true
  }

  #peek(): string | undefined {
    let next = this.json[this.#at]
    while (next === ' ' || next === '\n' || next === '\r' || next === '\t') next = this.json[++this.#at]
    return next
  }
}

/** `join` copies, so at each level of a deep document it would copy all that is below. `+` does not. */
const commaSeparated = (texts: string[]): string =>
  texts.length > 1000 ? texts.join(',') : texts.reduce((list, text) => (list ? `${list},${text}` : text), '')

const pathOf = (pointer: string): string[] =>
  pointer
    .split('/')
    .slice(1)
    .map((name) => name.replaceAll('~1', '/').replaceAll('~0', '~'))

export function selectJson(bytes: Buffer, { encoding, keeps, pointers }: Extract<Task, { kind: 'json' }>): string {
  let json: string
  try {
    json = decodeText(bytes, encoding)
  } catch {
    throw notJson()
  }
  const text = new Selector(json).select(pointers.map(pathOf), keeps)
  if (text === undefined) throw unreadable('No pointer of the provider\'s "pick" matches in this source.')
  return text
}
