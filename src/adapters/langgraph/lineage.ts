// The `lineage` channel, and how a value in the state is traced to the steps that wrote it.
import { Annotation } from '@langchain/langgraph'
import type { Handle } from '../../client/index.js'
import { unknownHandle } from '../shared/steps.js'
import { bareTextOf, digest, isTyped, piecesOf } from './digest.js'

export interface Write {
  /** `null` for an argument of a `Send`. */
  key: string | null
  whole: string
  pieces: string[]
}

/** What a node's step binds: hashes, and no text. */
export interface NodeOutput {
  writes: Write[]
  /** The node and the state that it saw, if its update can stand in for running it again on that state. */
  madeFrom?: string
}

/** Nodes that ran side by side have the same `superstep`. */
export type Lineage = (Handle<NodeOutput> & { superstep: string })[]

/** A subgraph hands back the handles that it was given, so each is kept once. */
function mergeLineage(current: Lineage, added: Lineage): Lineage {
  return [...new Map([...current, ...added].map((handle) => [handle.step, handle])).values()]
}

/** Spread `LineageAnnotation.spec` into the graph's state. */
export const LineageAnnotation = Annotation.Root({
  lineage: Annotation<Lineage>({ reducer: mergeLineage, default: () => [] }),
})

type Entry = Write & { handle: Lineage[number] }

const handlesOf = (entries: readonly Entry[]) => entries.map(({ handle }) => handle)

export class Provenance {
  private readonly entries: Entry[]
  private readonly byDigest = new Map<string, Entry[]>()

  constructor(lineage: Lineage) {
    this.entries = lineage.flatMap((handle) => handle.value.writes.map((write) => ({ ...write, handle })))
    for (const entry of this.entries) {
      for (const hash of new Set([entry.whole, ...entry.pieces])) {
        if (!this.byDigest.get(hash)?.push(entry)) this.byDigest.set(hash, [entry])
      }
    }
  }

  /** The steps that wrote this very value: to `key` if any did, else anywhere, as for the argument of a `Send`. */
  holders(key: string, value: unknown): Handle[] {
    const all = this.byDigest.get(digest(value)) ?? []
    const here = all.filter((entry) => entry.key === key)
    return handlesOf([...(here.length > 0 ? here : all), ...this.writtenAsText(key, value)])
  }

  /** Only in a list of messages: a node that copies a person's words to another key has not written them. */
  private writtenAsText(key: string, message: unknown): Entry[] {
    const text = bareTextOf(message)
    const entries = text === undefined ? [] : (this.byDigest.get(digest(text)) ?? [])
    return entries.filter((entry) => entry.key === key || entry.key === 'messages')
  }

  /** What a node uses by seeing `value` under `key`. An input may hold what no step wrote. */
  usesOf(key: string, value: unknown, isInput: boolean): Handle[] {
    const writers = this.entries.filter((entry) => entry.key === key)
    const whole = digest(value)
    const pieces = value ? piecesOf(value) : []
    const last = writers.findLast((entry) => entry.whole === whole)
    // Writes beside the one that stands went through a reducer with it, such as "all judges agree".
    const standing = handlesOf(writers.filter(({ handle }) => handle.superstep === last?.handle.superstep))
    if (pieces.length === 0) return isInput ? handlesOf(writers) : standing
    if (!isInput && last && last === writers.at(-1)) return standing
    const traced = pieces.map((piece) => ({ piece, holders: this.holders(key, piece) }))
    const known = [...standing, ...this.holders(key, value), ...traced.flatMap(({ holders }) => holders)]
    if (isInput) return [...handlesOf(writers), ...known]
    const isTraced = traced.every(({ piece, holders }) => holders.length > 0 || isTyped(piece))
    return isTraced || this.byDigest.has(whole) ? known : [...known, unknownHandle(key)]
  }
}
