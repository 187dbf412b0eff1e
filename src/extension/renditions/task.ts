import { sha256 } from '../../protocol/digest.js'
import { limits } from '../../protocol/limits.js'
import { failure, failureOf, ProviderError } from '../driver.js'
import type { Failure } from '../reader.js'

/** All that a rendition depends on besides the bytes. */
export type Task =
  | { kind: 'pdf' | 'zip' }
  | { kind: 'text'; encoding: string }
  | { kind: 'html'; contentType: string }
  | { kind: 'json'; encoding: string; keeps: boolean; pointers: string[] }

/** `bytes` is UTF-8. Without a `mediaType`, the source's own still holds. */
export type Rendered = { ok: true; bytes: Buffer; hash: string; mediaType?: string | undefined } | Failure

export const MAX_UNPACKED_BYTES = 128 * 1024 * 1024

export const unreadable = (detail: string) => new ProviderError('source_unreadable', detail)
export const damaged = () => unreadable('This document is damaged.')
export const encrypted = () => unreadable('This document is encrypted.')
export const withoutText = () => unreadable('This document has no text. A scan must go through OCR first.')
export const unpacksTooLarge = () => unreadable('This document unpacks to more than the limit of 128 MiB.')
export const otherFormat = () =>
  unreadable('This source is of another format than PDF, DOCX, PPTX, XLSX, ODT, HTML or text in a declared encoding.')

const textTooLarge = failure('limit_exceeded', "This source's text is over the limit of 16 MiB.")

/** For loops that a small file can make write without end. */
export function checkLength(length: number): void {
  if (length > limits.maxSourceBytes) throw new ProviderError(textTooLarge.code, textTooLarge.detail)
}

const mediaTypes = {
  pdf: 'text/plain',
  zip: 'text/plain',
  html: 'text/plain',
  json: 'application/json',
  text: undefined,
}

/** A parser's own error may quote the source, so nothing of it is kept. */
export async function attempt({ kind }: Task, render: () => string | Promise<string>): Promise<Rendered> {
  try {
    const bytes = Buffer.from(await render())
    checkLength(bytes.length)
    return { ok: true, bytes, hash: sha256(bytes), mediaType: mediaTypes[kind] }
  } catch (error) {
    return failureOf(error instanceof ProviderError ? error : damaged())
  }
}
