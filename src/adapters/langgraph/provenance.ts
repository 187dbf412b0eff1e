// Traces a value in the state to the steps that wrote it.
import { isBaseMessage } from '@langchain/core/messages'
import { unknownHandle } from '../../client/adapter.js'
import type { Handle } from '../../client/index.js'
import { bareTextOf, digest, isEmpty, isTyped, piecesOf } from './digest.js'
import type { ChannelKind, Lineage, Write } from './lineage.js'

type Entry = Write & { handle: Lineage[number] }

const handlesOf = (entries: readonly Entry[]) => entries.map(({ handle }) => handle)

const isMessageList = (key: string, value: unknown) =>
  Array.isArray(value) && (value.length > 0 ? value.every(isBaseMessage) : key === 'messages')

/** Of the writers of one hash to one key, those that can have written the copy with this id. */
function writersOfCopy(entries: Entry[], hash: string, id: string | undefined): Entry[] {
  const renewal = entries.findLast(({ renews }) => renews?.includes(hash))
  const since = entries.slice(
    Math.max(
      0,
      entries.findIndex(({ handle }) => handle.superstep === renewal?.handle.superstep),
    ),
  )
  const idsOf = ({ twins = [] }: Entry) => twins.filter(([words]) => words === hash).map(([, idHash]) => idHash)
  const idHash = id && since.length > 1 ? digest(id) : ''
  const named = since.findLast((entry) => idsOf(entry).includes(idHash))
  if (named) return [named]
  const unnamed = since.filter((entry) => idsOf(entry).length === 0)
  return unnamed.length > 0 ? unnamed : since
}

export class Provenance {
  private readonly entries: Entry[]
  private readonly byDigest = new Map<string, Entry[]>()

  constructor(private readonly lineage: Lineage) {
    this.entries = lineage.flatMap((handle) => handle.value.writes.map((write) => ({ ...write, handle })))
    for (const entry of this.entries) {
      for (const hash of new Set([entry.whole, ...entry.pieces])) {
        if (!this.byDigest.get(hash)?.push(entry)) this.byDigest.set(hash, [entry])
      }
    }
  }

  keys(): string[] {
    return [...new Set(this.entries.flatMap(({ key }) => key ?? []))]
  }

  /** The writes to `key` since its last `Overwrite`, oldest first. */
  writers(key: string): Entry[] {
    return this.entries.filter((entry) => entry.key === key && !entry.handle.overwritten?.includes(key))
  }

  wasWritten(key: string | null, hash: string): boolean {
    return this.byDigest.get(hash)?.some((entry) => entry.key === key) ?? false
  }

  /** The steps that wrote this very value: to `key` if any did, else anywhere, as for the argument of a `Send`. */
  holders(key: string, value: unknown): Lineage {
    const hash = digest(value)
    const id = isBaseMessage(value) ? value.id : undefined
    // A message that a node only handed on is not among its pieces.
    const all = (this.byDigest.get(hash) ?? []).filter(({ pieces }) => !isBaseMessage(value) || pieces.includes(hash))
    const here = all.filter((entry) => entry.key === key)
    const writers = here.length > 0 ? writersOfCopy(here, hash, id) : all
    return [...this.editedFrom(writers, hash), ...handlesOf([...writers, ...this.writtenAsText(key, value)])]
  }

  /** A step that reread hides the changes behind it, so it can't answer for the words that its edit has kept. */
  private editedFrom(writers: readonly Entry[], hash: string): Lineage {
    const steps = writers.flatMap(({ edits = [] }) =>
      edits.flatMap(([words, before]) => (words === hash ? before : [])),
    )
    return steps.length > 0 ? this.lineage.filter(({ step }) => steps.includes(step)) : []
  }

  /** Only in a list of messages: a node that copies a person's words to another key has not written them. */
  private writtenAsText(key: string, message: unknown): Entry[] {
    const text = bareTextOf(message)
    if (text === undefined) return []
    const hash = digest(text)
    const writtenTo = (target: string) => (this.byDigest.get(hash) ?? []).filter((entry) => entry.key === target)
    return [...new Set([key, 'messages'])].flatMap((target) => writersOfCopy(writtenTo(target), hash, undefined))
  }

  /** The steps whose writes can be found in `value`. An input may hold what no step wrote. */
  usesOf(key: string, value: unknown, isInput: boolean, channel: ChannelKind | undefined): Handle[] {
    const writers = this.writers(key)
    const whole = digest(value)
    const pieces = value ? piecesOf(value) : []
    const last = writers.findLast((entry) => entry.whole === whole)
    // Writes beside the one that stands may have gone through a reducer with it, such as "all judges agree".
    const isAlone = channel === 'replaces' && last?.channel === 'replaces'
    const standing = handlesOf(
      isAlone ? [last] : writers.filter(({ handle }) => handle.superstep === last?.handle.superstep),
    )
    if (pieces.length === 0) return isInput ? handlesOf(writers) : standing
    if (!isInput && last && last === writers.at(-1)) return standing
    const traced = pieces.map((piece) => ({ piece, holders: this.holders(key, piece) }))
    const known = [...standing, ...this.holders(key, value), ...traced.flatMap(({ holders }) => holders)]
    if (isInput) return [...handlesOf(writers), ...known]
    const isTraced = traced.every(({ piece, holders }) => holders.length > 0 || isTyped(piece))
    return isTraced || this.byDigest.has(whole) ? known : [...known, unknownHandle(key)]
  }

  /**
   * The earlier writers of what the last one may only have handed back. It can't stand for them if it reread, since it
   * then hides their changes. Nor can it for messages, which are cut one by one.
   */
  handedOn(key: string, value: unknown): Handle[] {
    const hasReread = this.writers(key).some(({ handle }) => handle.value.rereads)
    const mayQuote = (piece: unknown) => !isEmpty(piece) && typeof piece !== 'boolean' && typeof piece !== 'number'
    return (Array.isArray(value) ? value : [value])
      .filter((piece) => isBaseMessage(piece) || (hasReread && mayQuote(piece)))
      .flatMap((piece) => this.holders(key, piece))
  }

  /** The steps whose writes a reducer took in, whether or not they can still be found in `value`. */
  reducedInto(key: string, value: unknown, channel: ChannelKind | undefined): Handle[] {
    if (channel === 'messages') return []
    const writers = this.writers(key)
    if (isMessageList(key, value)) return isEmpty(value) ? [] : handlesOf(writers.filter(({ raw }) => raw))
    const last = writers.at(-1)
    if (channel === 'reduces' || last?.channel === 'reduces') return handlesOf(writers)
    if (!last || (channel === 'replaces' && last.channel === 'replaces') || isEmpty(value)) return []
    // The channel is unknown. A verdict or a number looks the same with a reducer as without one.
    const whole = digest(value)
    const isScalar = typeof value === 'boolean' || typeof value === 'number'
    const mayBeReduced = isScalar ? writers.some((entry) => entry.whole === whole) : last.whole !== whole
    if (!mayBeReduced) return []
    const first = writers.findLast(({ follows }) => !follows)
    return handlesOf(
      writers.slice(
        Math.max(
          0,
          writers.findIndex(({ handle }) => handle.superstep === first?.handle.superstep),
        ),
      ),
    )
  }
}
