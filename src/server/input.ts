// Reads and validates what a request carries. No message here repeats a value of it.
import type { z } from 'zod'
import { Problem } from '../protocol/errors.js'
import { firstMistake, pathText } from '../protocol/issues.js'
import { limits } from '../protocol/limits.js'
import { type RequestContext, unrecordedDenial } from '../runmgr/request/context.js'
import { untilAborted } from '../runtime/deadline.js'

const MAX_VALUES = 100_000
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
function hasTooManyValues(bytes: Uint8Array): boolean {
  let [values, isInString] = [0, false]
  for (let at = 0; at < bytes.length && values <= MAX_VALUES; at++) {
    const byte = bytes[at]
    if (byte === QUOTE) isInString = !isInString
    else if (isInString) at += Number(byte === BACKSLASH)
    else if (byte === COMMA || byte === OPEN_LIST || byte === OPEN_OBJECT) values++
  }
  return values > MAX_VALUES
}

function parseJson(bytes: Uint8Array): unknown {
  if (bytes.length === 0) return {}
  if (bytes.length > MAX_VALUES && hasTooManyValues(bytes)) {
    throw new Problem('invalid_request', 'The body has too many values: the limit of a list is 1,000 entries.')
  }
  let text: string
  try {
    text = utf8.decode(bytes)
  } catch {
    throw new Problem('invalid_request', 'The body is not valid UTF-8.')
  }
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
  return parseJson(bytes)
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
