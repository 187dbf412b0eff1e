// c2sp.org/signed-note and c2sp.org/tlog-checkpoint.
import { ed25519 } from '@noble/curves/ed25519.js'
import { bytesToHex, concatBytes, utf8ToBytes } from '@noble/hashes/utils.js'
import { fromBase64, sha256Hex } from './bytes.js'
import { VerificationError } from './error.js'

export const ED25519 = 1
const MAX_NOTE_LENGTH = 1_000_000
const MAX_SIGNATURES = 100

export interface Checkpoint {
  origin: string
  size: number
  /** In hex. */
  root: string
}

/** `typedKey` is the signature type's byte, then the public key. */
export const keyIdOf = (name: string, typedKey: Uint8Array): string =>
  sha256Hex(concatBytes(utf8ToBytes(`${name}\n`), typedKey)).slice(0, 8)

export function parseVerifierKey(key: string): { name: string; id: string; publicKey: Uint8Array } {
  const [, name = '', id = '', encoded = ''] = /^([^+\s]+)\+([0-9a-f]{8})\+(\S+)$/.exec(String(key).trim()) ?? []
  const typedKey = fromBase64(encoded)
  if (typedKey?.length !== 33 || typedKey[0] !== ED25519 || keyIdOf(name, typedKey) !== id) {
    throw new VerificationError('key_invalid', 'The key is not an Ed25519 verifier key, NAME+ID+BASE64.')
  }
  return { name, id, publicKey: typedKey.subarray(1) }
}

/** The text of a note that `key` signed. Other keys' signatures are ignored. */
export function openNote(note: string, key: string, what: string): string {
  const { name, id, publicKey } = parseVerifierKey(key)
  const malformed = () => new VerificationError('malformed', `The ${what} is not a signed note.`)
  // biome-ignore lint/suspicious/noControlCharactersInRegex: a note must hold none of them
  if (typeof note !== 'string' || note.length > MAX_NOTE_LENGTH || /[\0-\t\v-\x1f]/.test(note)) throw malformed()
  const split = note.lastIndexOf('\n\n')
  const [text, lines] = [note.slice(0, split + 1), note.slice(split + 2, -1).split('\n')]
  if (split < 0 || !note.endsWith('\n') || !note.isWellFormed() || lines.length > MAX_SIGNATURES) throw malformed()
  const signatures = lines.flatMap((line) => {
    const [, signer, encoded = ''] = /^— ([^+\s]+) (\S+)$/.exec(line) ?? []
    const bytes = fromBase64(encoded)
    if (!bytes || bytes.length < 5) throw malformed()
    return signer === name && bytesToHex(bytes.subarray(0, 4)) === id ? [bytes.subarray(4)] : []
  })
  if (signatures.length === 0) throw new VerificationError('signature_invalid', `The ${what} is not signed by the key.`)
  const holds = (signature: Uint8Array) =>
    signature.length === 64 && ed25519.verify(signature, utf8ToBytes(text), publicKey, { zip215: false })
  if (!signatures.every(holds)) throw new VerificationError('signature_invalid', `The ${what}'s signature is wrong.`)
  return text
}

/** The tree that a checkpoint commits to. Throws a VerificationError unless the verifier key `key` signed it. */
export function verifyCheckpoint(note: string, key: string): Checkpoint {
  const [origin, size = '', encodedRoot = ''] = openNote(note, key, 'checkpoint').split('\n')
  const root = fromBase64(encodedRoot)
  if (origin !== parseVerifierKey(key).name || !/^(0|[1-9]\d{0,14})$/.test(size) || root?.length !== 32) {
    throw new VerificationError('malformed', "The note is not a checkpoint of the key's ledger.")
  }
  return { origin, size: Number(size), root: bytesToHex(root) }
}
