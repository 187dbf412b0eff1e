import { createPrivateKey, generateKeyPairSync, randomUUID } from 'node:crypto'
import { existsSync, linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname } from 'node:path'
import { ConfigError } from '../protocol/errors.js'
import type { Connection } from '../store/database.js'
import { selectAnySigned } from '../store/queries/ledger-tree.js'
import { Signer } from './signer.js'

function readKey(file: string): Signer {
  let pem: Buffer
  try {
    pem = readFileSync(file)
  } catch (error) {
    throw new ConfigError(`The ledger's key file ${file} can't be read (${(error as NodeJS.ErrnoException).code}).`)
  }
  try {
    const key = createPrivateKey(pem)
    if (key.asymmetricKeyType === 'ed25519') return new Signer(key, file)
  } catch {}
  throw new ConfigError(`The ledger's key file ${file} does not hold an Ed25519 private key in PEM. Restore it.`)
}

/** The file appears whole or not at all, and of two replicas that start together both get the first one's key. */
function makeKey(file: string): void {
  const pem = generateKeyPairSync('ed25519').privateKey.export({ format: 'pem', type: 'pkcs8' })
  const draft = `${file}.${randomUUID()}.tmp`
  mkdirSync(dirname(file), { recursive: true })
  writeFileSync(draft, pem, { mode: 0o600, flag: 'wx', flush: true })
  try {
    linkSync(draft, file)
  } catch {
    // Some file systems have no hard links.
    if (!existsSync(file)) writeFileSync(file, pem, { mode: 0o600, flag: 'wx', flush: true })
  } finally {
    rmSync(draft)
  }
}

/** A store is bound to a key by its first signed checkpoint. */
export const anyCheckpoint = async (connection: Connection): Promise<string | undefined> =>
  (await selectAnySigned(connection, {}))[0]?.checkpoint ?? undefined

export const wrongKeyMessage = ({ file }: Signer): string =>
  `The ledger is signed with another key than the one in its key file ${file}. ` +
  'Set ledger.keyFile to the key that signed it; all replicas of a store need the same one.'

/** The key in the first of `files` that exists; for a signed store, in the first that signed it, if any did. */
export async function findSigner(connection: Connection, files: readonly string[]): Promise<Signer | undefined> {
  const signed = await anyCheckpoint(connection)
  let first: Signer | undefined
  for (const file of files.filter(existsSync)) {
    const signer = readKey(file)
    if (signed === undefined || signer.isNamedIn(signed)) return signer
    first ??= signer
  }
  if (first || signed === undefined) return first
  throw new ConfigError(
    `The ledger is signed, but its key file ${files[0]} is missing. Restore it, or set ledger.keyFile to where it is.`,
  )
}

/** The store's key. A new one is made only for a store that was never signed, in the first place that takes it. */
export async function provideSigner(connection: Connection, files: readonly string[]): Promise<Signer> {
  const found = await findSigner(connection, files)
  const signed = await anyCheckpoint(connection)
  if (found && signed !== undefined && !found.isNamedIn(signed)) throw new ConfigError(wrongKeyMessage(found))
  if (found) return found
  let cause: string | undefined
  for (const file of files) {
    try {
      makeKey(file)
    } catch (error) {
      cause ??= (error as NodeJS.ErrnoException).code
    }
    if (existsSync(file)) return readKey(file)
  }
  throw new ConfigError(`Can't make the ledger's key file ${files[0]} (${cause}). Set ledger.keyFile to another place.`)
}
