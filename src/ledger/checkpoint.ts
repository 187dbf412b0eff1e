import { Problem } from '../protocol/errors.js'
import type { Connection, Database } from '../store/database.js'
import { findHead, type Head, saveCheckpoint, sealLock } from '../store/queries/ledger-tree.js'
import { anyCheckpoint, wrongKeyMessage } from './key-file.js'
import type { Signer } from './signer.js'
import { damaged, StoredTree } from './stored-tree.js'
import { consistencySpans } from './tree.js'
import { verifyConsistency } from './verify/merkle.js'
import type { Checkpoint } from './verify/note.js'

export interface Signed extends Checkpoint {
  note: string
}

/** Keeps two replicas with different keys from both signing a store's first checkpoint. */
const BINDING_LOCK = { name: '_signing', exclusive: true }

export async function requireOwnKey(connection: Connection, signer: Signer): Promise<void> {
  const signed = await anyCheckpoint(connection)
  if (signed !== undefined && !signer.isNamedIn(signed)) throw new Problem('internal', wrongKeyMessage(signer))
}

/** Refuses to sign a tree that does not extend the last signed one, as after tampering with the store. */
async function requireExtension(connection: Connection, signer: Signer, head: Head): Promise<void> {
  const { project, size, root, signedSize, checkpoint } = head
  if (checkpoint === null) return
  const fromRoot = Buffer.from(checkpoint.split('\n')[2] ?? '', 'base64').toString('hex')
  if (signedSize > size || signer.signCheckpoint(project, { size: signedSize, root: fromRoot }) !== checkpoint) {
    throw damaged(project, 'its last checkpoint is not one that this key signed')
  }
  const proof = await new StoredTree(connection, project).proof(consistencySpans(signedSize, size))
  if (!verifyConsistency({ fromSize: signedSize, toSize: size, fromRoot, toRoot: root, proof })) {
    throw damaged(project, 'its tree does not extend its last checkpoint')
  }
}

/** Signs a ledger's tree as far as it is sealed. Only a committed tree is signed, and the note is stored first. */
export async function signHead(store: Database, signer: Signer, project: string): Promise<Signed> {
  await requireOwnKey(store.reader, signer)
  const head = await findHead(store.reader, project)
  if (!head) throw damaged(project, 'it has no entries')
  await requireExtension(store.reader, signer, head)
  const note = signer.signCheckpoint(project, head)
  if (note !== head.checkpoint) {
    await store.transaction([BINDING_LOCK, sealLock(project)], async (tx) => {
      const [, now] = await Promise.all([requireOwnKey(tx, signer), findHead(tx, project)])
      if (now && now.signedSize < head.size)
        await saveCheckpoint(tx, { project, signedSize: head.size, checkpoint: note })
    })
  }
  return { origin: signer.origin(project), size: head.size, root: head.root, note }
}
