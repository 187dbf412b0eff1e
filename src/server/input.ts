// Reads and validates what a request carries. No message here repeats a value of it.
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { z } from 'zod'
import { Problem } from '../protocol/errors.js'
import { firstMistake, pathText } from '../protocol/issues.js'
import { limits } from '../protocol/limits.js'
import { type RequestContext, unrecordedDenial } from '../runmgr/request/context.js'
import { untilAborted } from '../runtime/deadline.js'
import { yieldIfDue } from '../runtime/yield.js'

const MAX_VALUES = 100_000
const SLICE_BYTES = 256 * 1024
const [QUOTE, BACKSLASH, COMMA, OPEN_LIST, OPEN_OBJECT] = Buffer.from('"\\,[{')

const utf8 = new TextDecoder('utf-8', { fatal: true })

const tooLarge = () => new Problem('too_large', 'The request body is over the limit of 16 MiB.')

async function readBytes(request: Request, meter: (bytes: number) => void): Promise<Uint8Array> {
  const declared = Number(request.headers.get('content-length') ?? Number.NaN)
  if (declared > limits.maxRequestBytes) throw tooLarge()
  if (declared >= 0) {
    meter(declared)
    return new Uint8Array(await request.arrayBuffer())
  }
  const parts: Uint8Array[] = []
  let length = 0
  for await (const part of request.body?.values({ preventCancel: true }) ?? []) {
    length += part.length
    if (length > limits.maxRequestBytes) throw tooLarge()
    meter(part.length)
    parts.push(part)
  }
  return Buffer.concat(parts)
}

/** Parsing millions of small values would hold up every deadline, and no valid request has as many as this. */
async function hasTooManyValues(bytes: Uint8Array): Promise<boolean> {
  const scan = { at: 0, values: 0, isInString: false }
  while (scan.at < bytes.length && scan.values <= MAX_VALUES) {
    await yieldIfDue()
    countValues(bytes, scan, Math.min(bytes.length, scan.at + SLICE_BYTES))
  }
  return scan.values > MAX_VALUES
}

function countValues(bytes: Uint8Array, scan: { at: number; values: number; isInString: boolean }, end: number): void {
  let { at, values, isInString } = scan
  for (; at < end; at++) {
    const byte = bytes[at]
    if (byte === QUOTE) isInString = !isInString
    else if (byte === BACKSLASH) at++
    else if (!isInString && (byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT)) values++
  }
  Object.assign(scan, { at, values, isInString })
}

/** Each part of the work on a large body gets a turn of the event loop to itself. */
async function parseLarge(bytes: Uint8Array): Promise<unknown> {
  if (await hasTooManyValues(bytes)) {
    throw new Problem('invalid_request', 'The body has too many values: the limit of a list is 1,000 entries.')
  }
  await nextTurn()
  const text = decode(bytes)
  await nextTurn()
  const value = parseJson(text)
  await nextTurn()
  return value
}

function decode(bytes: Uint8Array): string {
  try {
    return utf8.decode(bytes)
  } catch {
    throw new Problem('invalid_request', 'The body is not valid UTF-8.')
  }
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    throw new Problem('invalid_request', 'The body is not valid JSON.')
  }
}

export async function readJson(
  request: Request,
  context: RequestContext,
  meter: (bytes: number) => void,
): Promise<unknown> {
  const { deadline } = context
  const bytes = await untilAborted(readBytes(request, meter), deadline.signal).catch((error) => {
    if (deadline.signal.aborted) throw unrecordedDenial(context, deadline.reason)
    throw error instanceof Error && 'errno' in error ? new Problem('invalid_request', 'The body was cut short.') : error
  })
  if (bytes.length === 0) return {}
  return bytes.length > MAX_VALUES ? parseLarge(bytes) : parseJson(decode(bytes))
}

/** Zod looks at every entry before it looks at the length, which for millions would hold up all deadlines. */
function refuseLongLists(input: unknown): void {
  if (typeof input !== 'object' || input === null || Array.isArray(input)) return
  for (const [field, value] of Object.entries(input)) {
    const length =
      typeof value === 'object' && value !== null ? (Array.isArray(value) ? value : Object.keys(value)).length : 0
    if (length <= limits.maxListEntries) continue
    throw new Problem(
      'invalid_request',
      `${pathText([field])} is over the limit of ${field === 'labels' ? '32 labels' : '1,000 entries'}.`,
    )
  }
}

export function validate<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  refuseLongLists(input)
  const parsed = schema.safeParse(input)
  if (parsed.success) return parsed.data
  const { path, message } = firstMistake(parsed.error.issues)
  throw new Problem('invalid_request', `${pathText(path) || 'The body'} ${message}.`)
}
