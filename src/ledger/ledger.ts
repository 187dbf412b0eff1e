import { setImmediate as nextTurn } from 'node:timers/promises'
import pLimit from 'p-limit'
import { Problem } from '../protocol/errors.js'
import type { Bundle, SealedEntry } from '../protocol/ledger.js'
import type { Database } from '../store/database.js'
import { pages, rowsOf } from '../store/pages.js'
import { selectSealed } from '../store/queries/ledger-entries.js'
import { findHead, selectUnsigned } from '../store/queries/ledger-tree.js'
import { BundleReader } from './bundle-reader.js'
import { requireOwnKey, type Signed, signHead } from './checkpoint.js'
import { anyCheckpoint } from './key-file.js'
import { seal, sealRound } from './seal.js'
import type { Signer } from './signer.js'
import { StoredTree } from './stored-tree.js'
import { consistencySpans, inclusionSpans } from './tree.js'
import { contentsText } from './verify/contents.js'

const PAGE_SIZE = 100
const MAX_PAGE_BYTES = 32 * 1024 * 1024

/** One request about one project's ledger. */
export interface LedgerRequest {
  project: string
  signal: AbortSignal
}

/** All ledgers of one store, as a gateway keeps and serves them. */
export class Ledger {
  readonly #store: Database
  readonly #signer: Signer | undefined
  /** One sealer at a time: several in one process would only do each other's work again. */
  readonly #inTurn = pLimit(1)

  constructor(store: Database, signer: Signer | undefined) {
    this.#store = store
    this.#signer = signer
  }

  /** Signs a checkpoint first if there is none: that binds the store to this key, so a published key stays valid. */
  async keys(request: LedgerRequest): Promise<string[]> {
    const signer = this.#requireSigner()
    if ((await anyCheckpoint(this.#store.reader)) === undefined) await this.checkpoint(request)
    await requireOwnKey(this.#store.reader, signer)
    return [signer.verifierKey(request.project)]
  }

  async checkpoint(request: LedgerRequest): Promise<Signed> {
    await this.#seal(request)
    return signHead(this.#store, this.#requireSigner(), request.project)
  }

  async entries(request: LedgerRequest, { from, limit }: { from: number; limit: number }): Promise<SealedEntry[]> {
    await this.#sizeOnceAtLeast(request, from + limit)
    const entries: SealedEntry[] = []
    const next = () => ({ from: from + entries.length, limit: Math.min(PAGE_SIZE, limit - entries.length) })
    const all = pages(this.#store.reader, selectSealed, { project: request.project, ...next() }, next)
    let bytes = 0
    for await (const { leafIndex: index, leaf, body } of rowsOf(all)) {
      entries.push({ index, leaf, body })
      bytes += body?.length ?? 0
      if (entries.length === limit || bytes > MAX_PAGE_BYTES) break
    }
    return entries
  }

  async inclusion(request: LedgerRequest, { index, size }: { index: number; size: number }): Promise<string[]> {
    if (index >= size) throw new Problem('invalid_request', 'index must be below size.')
    return (await this.#treeOf(request, size, 'size')).proof(inclusionSpans(index, size))
  }

  async consistency(request: LedgerRequest, { from, to }: { from: number; to: number }): Promise<string[]> {
    if (from > to) throw new Problem('invalid_request', 'from must not be above to.')
    return (await this.#treeOf(request, to, 'to')).proof(consistencySpans(from, to))
  }

  async bundle(request: LedgerRequest, step: { uid: string; id: string }): Promise<Bundle> {
    const { project, signal } = request
    const { note, ...checkpoint } = await this.checkpoint(request)
    const { size } = checkpoint
    const chosen = await new BundleReader(this.#store.reader, { project, size }, signal).entriesFor(step.uid)
    const tree = new StoredTree(this.#store.reader, project)
    const entries: Bundle['entries'] = []
    for (; entries.length < chosen.length; await nextTurn()) {
      signal.throwIfAborted()
      const part = chosen.slice(entries.length, entries.length + PAGE_SIZE)
      const proofs = await tree.hashes(part.map(({ index }) => inclusionSpans(index, size)))
      entries.push(...part.map((entry, position) => ({ ...entry, proof: proofs[position] ?? [] })))
    }
    const indexes = entries.map(({ index }) => index)
    const contents = this.#requireSigner().signNote(project, contentsText(checkpoint, step.id, indexes))
    return { checkpoint: note, contents, entries }
  }

  /** For the background. Ends when no ledger has a full batch waiting. */
  async sealAll(signal: AbortSignal, onError: (error: unknown) => void): Promise<void> {
    while (await this.#inTurn(() => sealRound(this.#store, signal, onError))) await nextTurn()
  }

  /** For the background. Signs each ledger that has grown. */
  async signAll(signal: AbortSignal, onError: (error: unknown) => void): Promise<void> {
    const [signer, { reader }] = [this.#signer, this.#store]
    if (!signer) return
    await requireOwnKey(reader, signer)
    const heads = pages(reader, selectUnsigned, { after: '', limit: PAGE_SIZE }, (last) => ({ after: last.project }))
    for await (const { project } of rowsOf(heads, signal)) await signHead(this.#store, signer, project).catch(onError)
  }

  #requireSigner(): Signer {
    if (!this.#signer) throw new Problem('internal', 'The gateway has no key to sign with. Set ledger.keyFile.')
    return this.#signer
  }

  #seal({ project, signal }: LedgerRequest): Promise<void> {
    return this.#inTurn(() => seal(this.#store, project, signal))
  }

  /** The tree's size, after sealing what is waiting if it is below `wanted`. */
  async #sizeOnceAtLeast(request: LedgerRequest, wanted: number): Promise<number> {
    const sizeNow = async () => (await findHead(this.#store.reader, request.project))?.size ?? 0
    if ((await sizeNow()) < wanted) await this.#seal(request)
    return sizeNow()
  }

  async #treeOf(request: LedgerRequest, wanted: number, field: string): Promise<StoredTree> {
    const size = await this.#sizeOnceAtLeast(request, wanted)
    if (size < wanted) throw new Problem('invalid_request', `${field} is above the ledger's size, which is ${size}.`)
    return new StoredTree(this.#store.reader, request.project)
  }
}
