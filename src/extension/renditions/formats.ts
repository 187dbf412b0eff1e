// Tells a source's format from its first bytes and its media type. A file's name counts only through that type.
import { isUtf8 } from 'node:buffer'
import { normalizeEncoding } from '@exodus/bytes/encoding.js'
import { failureOf } from '../driver.js'
import type { Failure } from '../reader.js'
import { damaged, encrypted, otherFormat, type Task } from './task.js'

const START_BYTES = 1024
const COMPOUND_FILE = '\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1'
/** The stream in which Office keeps a document that has a password. */
const ENCRYPTED_PACKAGE = Buffer.from('EncryptedPackage', 'utf16le')
const DOCUMENT_TYPES = /^application\/(pdf$|vnd\.openxmlformats-officedocument\.|vnd\.oasis\.opendocument\.text$)/
const HTML_START = /^(\xef\xbb\xbf)?\s*(<\?xml[^>]*>\s*)?(<!--[^>]*>\s*)*<(!doctype\s+html|html)[\s>]/i

const byteOrderMarks = [
  ['\xff\xfe\0\0', 'utf-32le'],
  ['\0\0\xfe\xff', 'utf-32be'],
  ['\xff\xfe', 'utf-16le'],
  ['\xfe\xff', 'utf-16be'],
  ['\xef\xbb\xbf', 'utf-8'],
] as const

export const markedEncoding = (start: string): string | undefined =>
  byteOrderMarks.find(([mark]) => start.startsWith(mark))?.[1]

function declaredEncoding(start: string, contentType: string): string | undefined {
  const label =
    /;\s*charset\s*=\s*"?([\w.:-]+)/i.exec(contentType)?.[1] ??
    // A declaration that can be read as ASCII is not in UTF-16, whatever it says.
    /^<\?xml\s[^>]*encoding\s*=\s*["'](?!utf-16)([\w.:-]+)/i.exec(start)?.[1]
  const encoding = label && normalizeEncoding(label)
  return encoding && encoding !== 'utf-8' && encoding !== 'replacement' ? encoding : undefined
}

export function formatOf(bytes: Buffer, contentType: string, isText: boolean): Task | { kind: 'utf8' } | Failure {
  const start = bytes.toString('latin1', 0, START_BYTES)
  const mediaType = (contentType.split(';')[0] ?? '').trim().toLowerCase()
  if (/^%PDF-\d/.test(start)) return { kind: 'pdf' }
  if (start.startsWith('PK\x03\x04')) return { kind: 'zip' }
  if (start.startsWith(COMPOUND_FILE)) return failureOf(bytes.includes(ENCRYPTED_PACKAGE) ? encrypted() : otherFormat())
  const isUntyped = mediaType === '' || mediaType === 'application/octet-stream'
  if (mediaType === 'text/html' || mediaType === 'application/xhtml+xml' || (isUntyped && HTML_START.test(start)))
    return { kind: 'html', contentType: isText ? 'text/html; charset=utf-8' : contentType }
  // Readers accept other bytes before a PDF's header.
  if (start.includes('%PDF-') && (mediaType === 'application/pdf' || !isUtf8(bytes))) return { kind: 'pdf' }
  // A provider that sends text under such a type has extracted it by itself.
  if (DOCUMENT_TYPES.test(mediaType) && !isText) return failureOf(damaged())
  const encoding = markedEncoding(start) ?? (isText ? undefined : declaredEncoding(start, contentType))
  if (encoding) return { kind: 'text', encoding }
  return isUtf8(bytes) ? { kind: 'utf8' } : failureOf(otherFormat())
}
