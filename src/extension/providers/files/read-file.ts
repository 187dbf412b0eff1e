import type { FileHandle } from 'node:fs/promises'
import { getMimeType } from 'hono/utils/mime'
import { type DriverContext, type Outcome, outcomes } from '../../driver.js'
import { type Described, digestSource } from '../../reading/digest.js'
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

export async function readOpenFile(
  file: FileHandle,
  size: number,
  described: Described,
  context: DriverContext,
): Promise<Outcome> {
  const refusal = context.admit(size)
  if (refusal) return refusal
  await context.hold(size)
  context.signal.throwIfAborted()
  const bytes = await readExactly(file, size).catch(() => undefined)
  return bytes ? digestSource(bytes, described, context) : outcomes.unavailable
}

export async function readSource(
  folder: Folder,
  id: string,
  content: boolean,
  context: DriverContext,
): Promise<Outcome> {
  const opened = (await folder.refusal(id)) ?? (await folder.open(id).catch(failureFor))
  if ('ok' in opened) return opened
  const { file, stats } = opened
  try {
    return content ? await readOpenFile(file, stats.size, { id, mediaType: mediaTypeOf(id) }, context) : outcomes.ok
  } finally {
    await file.close()
  }
}
