// Numbers entries and adds them to their ledger's tree. All reading and hashing is done before the transaction, which
// only checks that no other sealer came first, and writes.
import type { Connection, Database } from '../store/database.js'
import { findHead, saveHead, sealLock } from '../store/queries/ledger-tree.js'
import {
  numberEntries,
  selectNewestUnsealed,
  selectNextUnsealedLedger,
  selectUnsealed,
} from '../store/queries/ledger-unsealed.js'
import { damaged, StoredTree } from './stored-tree.js'
import type { TreeNode } from './tree.js'

/** Entries for each transaction. This many hold up SQLite's only writer for a few milliseconds. */
const BATCH_SIZE = 400
const MAX_LEDGERS_AT_ONCE = 32

interface SealBatch {
  project: string
  from: number
  seqs: number[]
  nodes: TreeNode[]
  root: string
}

async function prepare(reader: Connection, project: string, through: number): Promise<SealBatch | undefined> {
  // The head first: if it is still the same under the lock, these entries are still unsealed.
  const head = await findHead(reader, project)
  const rows = await selectUnsealed(reader, { project, through, limit: BATCH_SIZE })
  if (rows.length === 0) return undefined
  const from = head?.size ?? 0
  const tree = await new StoredTree(reader, project).frontier(from)
  if (head && tree.root !== head.root) throw damaged(project, 'its tree does not have the recorded root')
  const nodes = rows.flatMap(({ leaf }) => tree.add(leaf))
  return { project, from, seqs: rows.map(({ seq }) => seq), nodes, root: tree.root }
}

async function write(tx: Connection, { project, from, seqs, nodes, root }: SealBatch): Promise<void> {
  if (((await findHead(tx, project))?.size ?? 0) !== from) return
  const rows = nodes.map((node) => ({ project, ...node }))
  await Promise.all([
    numberEntries(tx, { seqs: seqs.join(','), from }),
    rows.length > 0 && tx.insert('ledgerNodes', rows),
    saveHead(tx, { project, size: from + seqs.length, root }),
  ])
}

async function commit(store: Database, batches: SealBatch[]): Promise<void> {
  if (batches.length === 0) return
  const locks = batches.map(({ project }) => sealLock(project))
  await store.transaction(locks, async (tx) => {
    for (const outcome of await Promise.allSettled(batches.map((batch) => write(tx, batch)))) {
      if (outcome.status === 'rejected') throw outcome.reason
    }
  })
}

/** Seals every entry of a ledger that was committed before this call. */
export async function seal(store: Database, project: string, signal: AbortSignal): Promise<void> {
  const [newest] = await selectNewestUnsealed(store.reader, { project })
  // This ends: in each round either this sealer or another one numbers some of them.
  while (newest) {
    signal.throwIfAborted()
    const batch = await prepare(store.reader, project, newest.seq)
    if (!batch) return
    await commit(store, [batch])
  }
}

/**
 * Gives each ledger one batch. Quiet ledgers share a transaction, and a damaged one holds up no other.
 * Returns whether any had more.
 */
export async function sealRound(store: Database, signal: AbortSignal, onError: (error: unknown) => void) {
  let waiting: SealBatch[] = []
  let hasMore = false

  async function flush(): Promise<void> {
    const batches = waiting
    waiting = []
    try {
      await commit(store, batches)
      hasMore ||= batches.some(({ seqs }) => seqs.length === BATCH_SIZE)
    } catch (error) {
      if (batches.length === 1) return onError(error)
      for (const batch of batches) await commit(store, [batch]).catch(onError)
    }
  }

  for (let after = ''; !signal.aborted; ) {
    const [next] = await selectNextUnsealedLedger(store.reader, { after })
    if (!next) break
    after = next.project
    const batch = await prepare(store.reader, after, Number.MAX_SAFE_INTEGER).catch(onError)
    if (!batch) continue
    const entries = waiting.reduce((sum, { seqs }) => sum + seqs.length, batch.seqs.length)
    if (entries > BATCH_SIZE || waiting.length === MAX_LEDGERS_AT_ONCE) await flush()
    waiting.push(batch)
  }
  await flush()
  return hasMore
}
