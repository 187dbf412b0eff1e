// The `lineage` channel: for each gated node's update, its step and the hashes of what it wrote.
import { Annotation } from '@langchain/langgraph'
import type { Handle } from '../../client/index.js'
import { isRecord } from '../shared/values.js'

/** How a key takes a write: in place of its value, through a reducer, or through the reducer of messages. */
export type ChannelKind = 'replaces' | 'reduces' | 'messages'

export interface Write {
  /** `null` for an argument of a `Send`. */
  key: string | null
  whole: string
  pieces: string[]
  /** Known only in a graph from `gate.compile`. */
  channel?: ChannelKind
  /** Where `channel` reduces: the value is no message, so a message that the reducer makes of it can't be found. */
  raw?: true
  /** Where `channel` is unknown: the key held a value, which a reducer may have taken in. */
  follows?: true
  /** Hashes that were written before and were gone from the key, so that their earlier writers no longer count. */
  renews?: string[]
  /** For a message with the words of one that is still there: its hash, and that of its id. */
  twins?: [string, string][]
  /** For a message that a rereading node has edited: its hash, and the steps behind the words that it had before. */
  edits?: [string, string[]][]
}

/** What a node's step binds: hashes, and no text. */
export interface NodeOutput {
  writes: Write[]
  /** The node and the state that it saw, if its update can stand in for running it again on that state. */
  madeFrom?: string
  /** The node has done something that must not be repeated. */
  effect?: true
  /** The node was started with `onChange: 'reread'`. */
  rereads?: true
  /** The tools whose results the node took out of the messages, as a summary does. */
  removedTools?: string[]
  /** The handles that its step listed, by `nameOf`. */
  parents?: string[]
}

export type Lineage = (Handle<NodeOutput> & {
  /** The same for nodes that ran side by side. */
  superstep: string
  /** The keys in which an `Overwrite` has since replaced what this step wrote. */
  overwritten?: string[]
})[]

export type LineageUpdate = Lineage | { overwritten: string[] } | { unused: string[] }

function markOverwritten(lineage: Lineage, keys: readonly string[]): Lineage {
  return lineage.map((handle) => {
    const hit = keys.filter((key) => handle.value.writes.some((write) => write.key === key))
    return hit.length > 0 ? { ...handle, overwritten: [...new Set([...(handle.overwritten ?? []), ...hit])] } : handle
  })
}

/** A subgraph hands back the handles that it was given. Ours are kept, since its `Overwrite` left our keys alone. */
export function mergeLineage(current: Lineage, update: LineageUpdate): Lineage {
  if ('overwritten' in update) return markOverwritten(current, update.overwritten)
  if ('unused' in update) {
    const unused = new Set(update.unused)
    return current.filter(({ step }) => !unused.has(step))
  }
  const merged = new Map(current.map((handle) => [handle.step, handle]))
  for (const handle of update) if (!merged.has(handle.step)) merged.set(handle.step, handle)
  return [...merged.values()]
}

/** Spread `LineageAnnotation.spec` into the graph's state. */
export const LineageAnnotation = Annotation.Root({
  lineage: Annotation<Lineage>({ reducer: mergeLineage, default: () => [] }),
})

export const lineageIn = (values: unknown): Lineage =>
  isRecord(values) && Array.isArray(values.lineage) ? values.lineage : []
