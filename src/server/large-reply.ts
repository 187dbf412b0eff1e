// A reply with much source text is encoded piece by piece: in one go it would be in memory twice more, and hold up
// every deadline.
import type { Item } from '../protocol/types.js'
import { yieldIfDue } from '../runtime/yield.js'

const PIECE_LENGTH = 256 * 1024
const SEND_WITHIN_MS = 60_000

/** The length of the content in a reply, if that is worth sending in pieces. */
export function largeContentLength(reply: unknown): number | undefined {
  const { item, items = item ? [item] : [] } = (reply ?? {}) as { item?: Item; items?: Item[] }
  const length = items.reduce((sum, { text, base64 }) => sum + (text ?? base64 ?? '').length, 0)
  return length > 4 * PIECE_LENGTH ? length : undefined
}

function* stringParts(text: string): Generator<string> {
  yield '"'
  for (let start = 0; start < text.length; ) {
    const splitsPair = (text.codePointAt(start + PIECE_LENGTH - 1) ?? 0) > 0xffff
    const end = start + PIECE_LENGTH + Number(splitsPair)
    yield JSON.stringify(text.slice(start, end)).slice(1, -1)
    start = end
  }
  yield '"'
}

function* jsonParts(value: unknown): Generator<string> {
  if (typeof value === 'string') return yield* stringParts(value)
  if (typeof value !== 'object' || value === null) return yield JSON.stringify(value)
  const isList = Array.isArray(value)
  yield isList ? '[' : '{'
  for (const [index, [key, entry]] of Object.entries(value)
    .filter(([, entry]) => entry !== undefined)
    .entries()) {
    yield (index > 0 ? ',' : '') + (isList ? '' : `${JSON.stringify(key)}:`)
    yield* jsonParts(entry)
  }
  yield isList ? ']' : '}'
}

/** `onEnd` is called once: when all is sent, the caller has left, or it has read too slowly. */
export function streamJson(reply: unknown, onEnd: () => void): ReadableStream<Uint8Array> {
  let parts: Generator<string> | undefined = jsonParts(reply)
  let timer: NodeJS.Timeout
  function end(): void {
    clearTimeout(timer)
    if (parts) onEnd()
    parts = undefined
  }
  return new ReadableStream({
    start(controller) {
      timer = setTimeout(() => {
        end()
        controller.error(new Error('The caller did not read the reply in time.'))
      }, SEND_WITHIN_MS).unref()
    },
    async pull(controller) {
      await yieldIfDue()
      let piece = ''
      while (parts && piece.length < PIECE_LENGTH) {
        const { done, value } = parts.next()
        if (done) {
          controller.enqueue(Buffer.from(piece))
          end()
          return controller.close()
        }
        piece += value
      }
      if (parts) controller.enqueue(Buffer.from(piece))
    },
    cancel: end,
  })
}
