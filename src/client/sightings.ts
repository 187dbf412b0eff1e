import { sourceKey, sourceOf } from './routes.js'
import type { Item, Ref, Source } from './types.js'

const refKey = (ref: Ref) => `${ref.sourceHash} ${ref.range?.start} ${ref.range?.end} ${sourceKey(ref)}`

/** A copy without the content, which need not travel back, and safe from the caller's later changes. */
export const receiptOf = ({ provider, id, revision, sourceHash, inputSha256, range, passage }: Item): Item => ({
  provider,
  id,
  revision,
  sourceHash,
  inputSha256,
  range: range && { ...range },
  passage,
})

/** The sources that one step's body has been handed, and which of them the store has. It sends nothing. */
export class Sightings {
  readonly #recorded = new Map<string, Ref>()
  readonly #items = new Map<string, Item>()
  readonly #candidates = new Map<string, Item>()
  readonly #references = new Map<string, Source>()

  get recorded(): Ref[] {
    return [...this.#recorded.values()]
  }

  /** All that the step itself has read or resolved. */
  get items(): Item[] {
    return [...this.#items.values()]
  }

  /** Resolved, and so far neither recorded nor left out on purpose. */
  get candidates(): Item[] {
    return [...this.#candidates.values()]
  }

  get references(): Source[] {
    return [...this.#references.values()]
  }

  unrecorded<R extends Ref>(refs: readonly R[]): R[] {
    return refs.filter((ref) => !this.#recorded.has(refKey(ref)))
  }

  noteRecorded(refs: readonly Ref[]): void {
    for (const ref of refs) this.#recorded.set(refKey(ref), ref)
    this.dropCandidates(refs)
  }

  noteRead(items: readonly Item[]): void {
    const receipts = items.map(receiptOf)
    for (const item of receipts) this.#items.set(refKey(item), item)
    this.noteRecorded(receipts)
  }

  noteResolved(receipts: readonly Item[], references: readonly Source[]): void {
    for (const item of receipts) this.#items.set(refKey(item), item)
    for (const item of this.unrecorded(receipts)) this.#candidates.set(refKey(item), item)
    for (const reference of references) this.#references.set(sourceKey(reference), sourceOf(reference))
  }

  dropCandidates(refs: readonly Ref[]): void {
    for (const ref of refs) this.#candidates.delete(refKey(ref))
  }

  /** The versions from before an own edit can't be read again, so a nested step inherits the edited source. */
  noteEdit(source: Source, isDeleted: boolean): void {
    const versions = [...this.#recorded].filter(([, ref]) => sourceKey(ref) === sourceKey(source))
    for (const [key] of versions) this.#recorded.delete(key)
    if (versions.length > 0 && !isDeleted) this.noteRecorded([sourceOf(source)])
  }
}
