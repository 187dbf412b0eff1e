// Loads PDF.js, and fits it to a process that does nothing else. It replaces globals, so no gateway may import it.
import { inflateRawSync, inflateSync } from 'node:zlib'
import { errorCode } from '../../driver.js'
import { damaged, MAX_UNPACKED_BYTES, unpacksTooLarge, unreadable } from '../task.js'

export const unknownFont = () => unreadable("This PDF has a font whose characters can't be told.")

/** PDF.js goes on where it has lost content, and only warns. The rest must not pass for the whole. */
const losses = [
  [/loadFont - |Font ".*" is not available/, unknownFont],
  [
    /ignoring (errors|XObject|sub-stream|annotation)|Invalid stream|Filter .* not supported|_parsedAnnotations/,
    damaged,
  ],
] as const

let current: { unpackedBytes: number; refuse(error: Error): void } | undefined

console.warn = (warning: unknown) => {
  // This one is about a document that has been closed.
  if (String(warning).includes('Worker task was terminated')) return
  const [, refusal] = losses.find(([pattern]) => pattern.test(String(warning))) ?? []
  if (refusal) current?.refuse(refusal())
}

function inflate(packed: Uint8Array, maxOutputLength: number): Buffer {
  try {
    return inflateSync(packed, { maxOutputLength })
  } catch (error) {
    if (errorCode(error) !== 'Z_BUF_ERROR') throw error
    // Some programs leave out the checksum at the end.
    return inflateRawSync(packed.subarray(2), { maxOutputLength })
  }
}

/** Unpacks the content of pages under a bound. PDF.js by itself would read a damaged page as an empty one. */
class BoundedDecompression extends TransformStream<Uint8Array, Uint8Array> {
  constructor(format: string) {
    super({
      transform(packed, controller) {
        // PDF.js then falls back on its own decoder.
        if (format !== 'deflate' || !current) throw new TypeError(`${format} is not supported.`)
        try {
          const bytes = inflate(packed, Math.max(1, MAX_UNPACKED_BYTES - current.unpackedBytes))
          current.unpackedBytes += bytes.length
          controller.enqueue(bytes)
        } catch (error) {
          current.refuse(errorCode(error) === 'ERR_BUFFER_TOO_LARGE' ? unpacksTooLarge() : damaged())
        }
      },
    })
  }
}

Object.assign(globalThis, { DecompressionStream: BoundedDecompression })

// PDF.js needs it for fonts, and Node 20 lacks it.
if (!('transferToFixedLength' in ArrayBuffer.prototype))
  Object.defineProperty(ArrayBuffer.prototype, 'transferToFixedLength', {
    value(this: ArrayBuffer, length: number) {
      return this.slice(0, length)
    },
  })

const { getDocument, OPS, normalizeUnicode } = await import('unpdf/pdfjs')

export { normalizeUnicode, OPS }

export type Pdf = Awaited<ReturnType<typeof getDocument>['promise']>
export type Page = Awaited<ReturnType<Pdf['getPage']>>

export async function withPdf<Result>(bytes: Buffer, read: (pdf: Pdf) => Promise<Result>): Promise<Result> {
  const refused = new Promise<never>((_, refuse) => {
    current = { unpackedBytes: 0, refuse }
  })
  // No image is decoded, no code is generated, and no font of this machine counts.
  const options = { maxImageSize: 0, isEvalSupported: false, useSystemFonts: false, useWasm: false }
  const task = getDocument({ data: new Uint8Array(bytes), ...options })
  try {
    return await Promise.race([refused, task.promise.then(read)])
  } finally {
    await task.destroy()
    current = undefined
  }
}
