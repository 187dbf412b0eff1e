import { closeSync, openSync, readSync, realpathSync, statSync } from 'node:fs'
import { ConfigError } from '../../src/protocol/errors.js'
import { isSqliteError } from '../../src/sqlite/driver.js'
import { isUrl } from '../../src/store/database.js'

const HEADER_BYTES = 100
const MAGIC = 'SQLite format 3\0'

export const sizeOf = (file: string): number | undefined => statSync(file, { throwIfNoEntry: false })?.size

function readHeader(file: string): Buffer {
  try {
    if (!statSync(file).isFile()) throw new Error(`${file} is not a file. Give the path of the SQLite file itself.`)
    const header = Buffer.alloc(HEADER_BYTES)
    const descriptor = openSync(file, 'r')
    const length = readSync(descriptor, header)
    closeSync(descriptor)
    return header.subarray(0, length)
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException
    if (code === 'ENOENT' || code === 'ENOTDIR') throw new Error(`${file} does not exist. Check the path.`)
    throw code ? new Error(`Can't read ${file} (${code}). Run the command as the file's owner.`) : error
  }
}

/** SQLite itself reads the missing end of a page as zeros. */
function isCutShort(file: string, header: Buffer): boolean {
  if (header.length < HEADER_BYTES) return true
  const pageBytes = header.readUInt16BE(16) === 1 ? 65_536 : header.readUInt16BE(16)
  // After a crash, the pages that the file lacks may be in its log.
  if (sizeOf(`${file}-wal`) || sizeOf(`${file}-journal`)) return (sizeOf(file) ?? 0) % pageBytes !== 0
  const isPageCountValid = header.readUInt32BE(24) === header.readUInt32BE(92)
  return isPageCountValid && (sizeOf(file) ?? 0) < header.readUInt32BE(28) * pageBytes
}

/**
 * Returns the real path, beside which SQLite keeps its log.
 * Call it before the database is opened: closing any descriptor of a file drops the process's locks on it.
 */
function checkSqliteFile(file: string): string {
  if (isUrl(file)) throw new ConfigError('A URL was given where the path of a SQLite file belongs.')
  const header = readHeader(file)
  if (header.length === 0) throw new Error(`${file} is empty, so it is not a SQLite database. Check the path.`)
  if (header.toString('latin1', 0, MAGIC.length) !== MAGIC) {
    throw new Error(`${file} is not a SQLite database. Check the path.`)
  }
  const path = realpathSync(file)
  if (isCutShort(path, header)) throw new Error(`${file} is cut short. Copy it again, or restore it from a backup.`)
  return path
}

function explainSqlite(file: string, error: unknown): unknown {
  if (!isSqliteError(error)) return error
  if (/^SQLITE_(CORRUPT|NOTADB)/.test(error.code)) {
    return new Error(`${file} is damaged or cut short. Restore it from a backup.`)
  }
  if (error.code.startsWith('SQLITE_BUSY'))
    return new Error(`Another program has locked ${file}. Stop it, then try again.`)
  if (/^SQLITE_(READONLY|CANTOPEN|IOERR_LOCK|PERM)/.test(error.code)) {
    return new Error(`Can't lock ${file} (${error.code}). That takes the right to write to it and to its folder.`)
  }
  return new Error(`SQLite failed on ${file}: ${error.message}.`)
}

/** Checks `file`, gives `body` its real path, and turns SQLite's errors into ones that name the file. */
export async function withSqliteFile<Result>(file: string, body: (path: string) => Promise<Result>): Promise<Result> {
  try {
    return await body(checkSqliteFile(file))
  } catch (error) {
    throw explainSqlite(file, error)
  }
}
