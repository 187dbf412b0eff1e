import { createPublicKey, type KeyObject, sign } from 'node:crypto'
import { sha256 } from '../protocol/digest.js'
import { type Checkpoint, ED25519, keyIdOf } from './verify/note.js'

/** One Ed25519 key signs all ledgers of a store, each under a name of its own: its checkpoints' origin. */
export class Signer {
  readonly #key: KeyObject
  readonly #typedKey: Buffer
  readonly #prefix: string

  constructor(
    key: KeyObject,
    readonly file: string,
  ) {
    const { x = '' } = createPublicKey(key).export({ format: 'jwk' })
    this.#key = key
    this.#typedKey = Buffer.concat([Buffer.of(ED25519), Buffer.from(x, 'base64url')])
    this.#prefix = `source-recheck/${sha256(this.#typedKey).slice(0, 16)}/`
  }

  origin(project: string): string {
    return this.#prefix + project
  }

  /** By the note's origin alone. The signature is not checked. */
  isNamedIn(note: string): boolean {
    return note.startsWith(this.#prefix)
  }

  verifierKey(project: string): string {
    const name = this.origin(project)
    return `${name}+${keyIdOf(name, this.#typedKey)}+${this.#typedKey.toString('base64')}`
  }

  signNote(project: string, text: string): string {
    const name = this.origin(project)
    const id = Buffer.from(keyIdOf(name, this.#typedKey), 'hex')
    return `${text}\n— ${name} ${Buffer.concat([id, sign(null, Buffer.from(text), this.#key)]).toString('base64')}\n`
  }

  /** Ed25519 is deterministic, so one tree has one note. */
  signCheckpoint(project: string, { size, root }: Omit<Checkpoint, 'origin'>): string {
    return this.signNote(project, `${this.origin(project)}\n${size}\n${Buffer.from(root, 'hex').toString('base64')}\n`)
  }
}
