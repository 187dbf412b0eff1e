// Builds a ledger's tree again from its leaves, and checks the stored nodes, the head and the checkpoints against it.
import type { Connection } from '../../store/database.js'
import { pages } from '../../store/pages.js'
import { BEFORE_ALL, selectNodeCount, selectSealedLeaves } from '../../store/queries/ledger-audit.js'
import { findHead, type Head, nodeKey, selectNodes } from '../../store/queries/ledger-tree.js'
import { wrongKeyMessage } from '../key-file.js'
import type { Signer } from '../signer.js'
import { Frontier, type TreeNode } from '../tree.js'
import { type Checkpoint, verifyCheckpoint } from '../verify/note.js'
import type { AuditFindings } from './report.js'

const PAGE_SIZE = 2000

/** A checkpoint, and what to call it. */
export interface NamedCheckpoint {
  name: string
  note: string
}

export interface TreeAudit {
  view: Connection
  findings: AuditFindings
  signer: Signer | undefined
  project: string
  /** How many of the ledger's entries have an index. */
  sealed: number
  saved: NamedCheckpoint[]
}

function open(
  { findings, signer, project }: TreeAudit,
  { name, note }: NamedCheckpoint,
): (Checkpoint & NamedCheckpoint) | undefined {
  const report = (why: string) => void findings.add(project, 'ledger_heads', `${name} does not verify. ${why}`)
  if (!signer) return report('The store has no key file.')
  if (!signer.isNamedIn(note)) return report(wrongKeyMessage(signer))
  try {
    return { ...verifyCheckpoint(note, signer.verifierKey(project)), name, note }
  } catch (error) {
    return report((error as Error).message)
  }
}

async function compareNodes({ view, findings, project }: TreeAudit, nodes: TreeNode[]): Promise<number> {
  const rows = nodes.length > 0 ? await selectNodes(view, { project, keys: nodes.map(nodeKey) }) : []
  const stored = new Map(rows.map((row) => [nodeKey(row), row.hash]))
  for (const node of nodes.filter((node) => stored.get(nodeKey(node)) !== node.hash)) {
    const { level, position } = node
    const what = stored.has(nodeKey(node)) ? 'does not match' : 'is missing for'
    const entries = `entries ${position * 2 ** level} to ${(position + 1) * 2 ** level - 1}`
    findings.add(project, 'ledger_nodes', `row ${level}/${position} ${what} ${entries}`)
  }
  return stored.size
}

/** Also notes the root at each size that `roots` has a key for. */
async function rebuild(audit: TreeAudit, roots: Map<number, string | undefined>): Promise<Frontier> {
  const { view, findings, project } = audit
  const tree = new Frontier()
  let [nextIndex, nodesFound] = [0, 0]
  const first = { project, after: BEFORE_ALL, limit: PAGE_SIZE }
  for await (const rows of pages(view, selectSealedLeaves, first, (last) => ({ after: last.leafIndex }))) {
    const nodes: TreeNode[] = []
    for (const { leafIndex, leaf } of rows) {
      const gap = leafIndex > nextIndex ? `entry ${nextIndex} is missing` : `entry ${leafIndex} is out of place`
      if (leafIndex !== nextIndex) findings.add(project, 'ledger_entries', gap)
      nextIndex = leafIndex + 1
      nodes.push(...tree.add(leaf))
      if (roots.has(tree.size)) roots.set(tree.size, tree.root)
    }
    // After a gap every node differs, which says nothing new.
    if (nextIndex === tree.size) nodesFound += await compareNodes(audit, nodes)
  }
  const [{ count = 0 } = {}] = await selectNodeCount(view, { project })
  if (nextIndex === tree.size && count > nodesFound)
    findings.add(project, 'ledger_nodes', `has rows for entries that are not sealed (${count - nodesFound})`)
  if (audit.sealed !== tree.size) findings.add(project, 'ledger_entries', 'two entries have the same index')
  return tree
}

function checkHead({ findings, project }: TreeAudit, head: Head | undefined, tree: Frontier): void {
  const size = head?.size ?? 0
  if (size > tree.size) findings.add(project, 'ledger_entries', `only ${tree.size} of ${size} sealed entries are left`)
  else if (size < tree.size) findings.add(project, 'ledger_heads', `entry ${size} has an index, but was never sealed`)
  else if (head && head.root !== tree.root)
    findings.add(project, 'ledger_heads', `entries 0 to ${size - 1} do not give the recorded root`)
}

export async function auditTree(audit: TreeAudit): Promise<{ signed: number; root: string }> {
  const { view, findings, project } = audit
  const head = await findHead(view, project)
  const note = head?.checkpoint ?? undefined
  const stored = note === undefined ? undefined : open(audit, { name: 'the stored checkpoint', note })
  const checkpoints = [stored, ...audit.saved.map((saved) => open(audit, saved))].flatMap((opened) => opened ?? [])
  const roots = new Map<number, string | undefined>(checkpoints.map(({ size }) => [size, undefined]))
  const tree = await rebuild(audit, roots)
  checkHead(audit, head, tree)
  if (head && (stored || note === undefined) && head.signedSize !== (stored?.size ?? 0))
    findings.add(project, 'ledger_heads', 'signed_size is not the size of the stored checkpoint')
  for (const { name, size, root } of checkpoints.filter(({ size, root }) => roots.get(size) !== root)) {
    const detail =
      size > tree.size
        ? `${name} covers ${size} entries, and only ${tree.size} are sealed: the store was rolled back or cut short`
        : `entries 0 to ${size - 1} are not those that ${name} signed (root ${root}): the ledger was rewritten`
    findings.add(project, 'ledger_entries', detail)
  }
  return { signed: stored?.size ?? 0, root: tree.root }
}
