import { randomUUID } from 'node:crypto'
import { closeSync, fsyncSync, linkSync, lstatSync, openSync, renameSync, rmSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { Refusal } from '../src/store/scrub/refusal.js'
import { refuseRawColumns } from '../src/store/scrub/sqlite.js'
import { withSqliteFile } from './source/file.js'
import { openShared } from './source/open.js'

/** A log that is left from another database would be applied to the copy. */
function refuseExisting(output: string): void {
  for (const file of [output, `${output}-wal`, `${output}-journal`]) {
    if (lstatSync(file, { throwIfNoEntry: false })) throw new Refusal(`${file} exists. Choose another --output.`)
  }
}

function flush(path: string): void {
  const descriptor = openSync(path, 'r')
  try {
    fsyncSync(descriptor)
  } finally {
    closeSync(descriptor)
  }
}

function createPrivately(file: string): void {
  try {
    closeSync(openSync(file, 'wx', 0o600))
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    throw new Error(
      code === 'ENOENT'
        ? `The folder ${dirname(file)} does not exist. Check --output.`
        : `Can't write in ${dirname(file)} (${code}). Choose another --output.`,
    )
  }
}

/** A link, unlike a rename, never replaces a file. Not every file system has them. */
function publish(partial: string, output: string): void {
  try {
    linkSync(partial, output)
  } catch {
    refuseExisting(output)
    renameSync(partial, output)
  }
  if (process.platform !== 'win32') flush(dirname(output))
}

/** The copy gets its name only when it is whole. It holds live rows alone: no free page, and no log. */
export const backup = ({ source, output }: { source: string; output: string }): Promise<void> =>
  withSqliteFile(source, async (path) => {
    refuseExisting(output)
    const partial = resolve(`${output}.${randomUUID().slice(0, 8)}.partial`)
    const { db, assertUnwritten, release } = openShared(path)
    try {
      refuseRawColumns(db, 'A backup would keep them. Run "storage-migrate scrub" on it first.')
      createPrivately(partial)
      db.prepare('vacuum into ?').run(partial)
      assertUnwritten()
      flush(partial)
      publish(partial, output)
    } finally {
      release()
      rmSync(partial, { force: true })
    }
  })
