// Git LFS commits a small pointer, and keeps the content in a folder of its own.
import { open } from 'node:fs/promises'
import { join } from 'node:path'
import { type DriverContext, failure, type Outcome, outcomes } from '../../driver.js'
import type { Described } from '../../reading/digest.js'
import { failureFor, OPEN_FLAGS } from '../files/folder.js'
import { readOpenFile } from '../files/read-file.js'

const MAX_POINTER_BYTES = 1024
/** The two last are older names, which Git LFS still reads. */
const VERSIONS = ['https://git-lfs.github.com/spec/v1', 'https://hawser.github.com/spec/v1', 'http://git-media.io/v/2']

const refusal = (cause: string) => failure('source_unreadable', `This file is in Git LFS, and ${cause}.`)

export const notFetched = refusal('its content has not been fetched. Run "git lfs fetch" in the repository')
const corrupt = refusal('its content does not match its pointer. Run "git lfs fsck" in the repository')
const transformed = refusal('an LFS extension has transformed its content')
const closed = refusal('the gateway may not open its content')

export interface Pointer {
  sha256: string
  size: number
  hasExtension: boolean
}

export function pointerIn(bytes: Buffer): Pointer | undefined {
  if (bytes.length >= MAX_POINTER_BYTES) return undefined
  const text = bytes
    .toString('latin1')
    .trim()
    .replace(/\r?\n\s*/g, '\n')
  const [, version = '', extensions, sha256, size] =
    /^version (\S+)\n((?:ext-.*\n)*)oid sha256:([0-9a-f]{64})\nsize (\d+)$/.exec(text) ?? []
  return sha256 && VERSIONS.includes(version) ? { sha256, size: Number(size), hasExtension: !!extensions } : undefined
}

export async function readLfsObject(
  folder: string,
  pointer: Pointer,
  described: Described,
  context: DriverContext,
): Promise<Outcome> {
  const { sha256, size, hasExtension } = pointer
  if (hasExtension) return transformed
  const file = await open(join(folder, sha256.slice(0, 2), sha256.slice(2, 4), sha256), OPEN_FLAGS).catch(failureFor)
  if ('ok' in file) return file === outcomes.missing ? notFetched : file === outcomes.unavailable ? file : closed
  try {
    const stats = await file.stat()
    if (!stats.isFile() || stats.size !== size) return corrupt
    const reading = await readOpenFile(file, size, described, context)
    return reading.ok && reading.digests?.sourceHash !== sha256 ? corrupt : reading
  } finally {
    await file.close()
  }
}
