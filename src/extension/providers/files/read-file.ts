import type { FileHandle } from 'node:fs/promises'
import { getMimeType } from 'hono/utils/mime'
import { outcomes, type Work } from '../../origin.js'
import type { Reading } from '../../reader.js'
import { type Described, pacedReadingOf } from '../../reading/content.js'
import { type Folder, failureFor } from './folder.js'

/** `undefined` when the file is being written, so that its size is no longer `size`. */
async function readExactly(file: FileHandle, size: number): Promise<Buffer | undefined> {
  const bytes = Buffer.allocUnsafe(size + 1)
  let filled = 0
  do {
    const { bytesRead } = await file.read(bytes, filled, bytes.length - filled, filled)
    if (bytesRead === 0) break
    filled += bytesRead
  } while (filled < size)
  return filled === size ? bytes.subarray(0, size) : undefined
}

export const mediaTypeOf = (path: string): string | undefined => {
  const type: unknown = getMimeType(path)
  return typeof type === 'string' ? type.split(';')[0] : undefined
}

export async function readOpenFile(file: FileHandle, size: number, described: Described, work: Work): Promise<Reading> {
  const refusal = work.admit(size)
  if (refusal) return refusal
  await work.hold(size)
  work.signal.throwIfAborted()
  const bytes = await readExactly(file, size).catch(() => undefined)
  return bytes ? pacedReadingOf(bytes, described, work) : outcomes.unavailable
}

export async function readSource(folder: Folder, id: string, content: boolean, work: Work): Promise<Reading> {
  const opened = (await folder.refusal(id)) ?? (await folder.open(id).catch(failureFor))
  if ('ok' in opened) return opened
  const { file, stats } = opened
  try {
    return content ? await readOpenFile(file, stats.size, { mediaType: mediaTypeOf(id) }, work) : outcomes.ok
  } finally {
    await file.close()
  }
}
