import { type Claim, type Claims, claimKey } from './claims.js'
import { RefusedError } from './errors.js'
import { MAX_LIST_ENTRIES, type Routes, sourceOf } from './routes.js'
import type { Consumer, Decision, Item, Ref, Source } from './types.js'

type Signal = AbortSignal | undefined

const sourceKey = ({ provider, id }: Source) => `${provider} ${id}`
const refKey = (ref: Ref) => `${ref.sourceHash} ${ref.range?.start} ${ref.range?.end} ${sourceKey(ref)}`

/** A copy without the content, which need not travel back, and safe from the caller's later changes. */
const receiptOf = ({ provider, id, revision, sourceHash, inputSha256, range }: Item): Item => ({
  provider,
  id,
  revision,
  sourceHash,
  inputSha256,
  range: range && { ...range },
})

/** `'all'` means one run's steps. For a step of another run they must be listed. */
export async function claimsFor(target: Lineage, claims: Claims, of: Routes, signal: Signal): Promise<Claims> {
  if (claims !== 'all' || target.routes.run === of.run) return claims
  const running = new Set(target.family().map(({ step }) => step))
  const steps = await of.steps(signal)
  return steps.filter(({ id, status }) => status !== 'discarded' && !running.has(id)).map(({ id }) => ({ step: id }))
}

/** What an open step's body has been handed. It sees to it that all of that is in the step's stored lineage. */
export class Lineage {
  isOpen = true
  private usesAll = false
  private hasEdited = false
  private readonly claims = new Map<string, Claim>()
  private readonly recorded = new Map<string, Ref>()
  private readonly items = new Map<string, Item>()
  /** Resolved, and so far neither recorded nor left out on purpose. */
  private readonly candidates = new Map<string, Item>()
  private readonly references = new Map<string, Source>()

  constructor(
    readonly routes: Routes,
    readonly step: string,
    readonly signal: Signal,
    /** The steps in whose bodies this one was started. */
    readonly outer: readonly Lineage[],
  ) {}

  /** This step and the open ones around it. */
  family(): Lineage[] {
    const all = new Set<Lineage>([this])
    for (const { outer } of all) for (const lineage of outer) if (lineage.isOpen) all.add(lineage)
    return [...all]
  }

  /** `undefined` if this step ends first. Its output is then made, so nothing that passes later can reach it. */
  async whileOpen<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return this.isOpen ? await work() : undefined
    } catch (error) {
      if (!this.isOpen && error instanceof RefusedError && error.code === 'step_closed') return undefined
      throw error
    }
  }

  noteClaims(claims: Claims): void {
    if (claims === 'all') this.usesAll = true
    else for (const claim of claims) this.claims.set(claimKey(claim), claim)
  }

  noteRecorded(items: readonly Item[]): void {
    for (const item of items.map(receiptOf)) {
      this.items.set(refKey(item), item)
      this.recorded.set(refKey(item), item)
      this.candidates.delete(refKey(item))
    }
  }

  noteResolved(items: readonly Item[], references: readonly Source[]): void {
    for (const item of items.map(receiptOf)) {
      this.items.set(refKey(item), item)
      if (!this.recorded.has(refKey(item))) this.candidates.set(refKey(item), item)
    }
    for (const reference of references) this.references.set(sourceKey(reference), sourceOf(reference))
  }

  /** The versions from before an own edit can't be read again, so a nested step inherits the edited source. */
  noteEdit(source: Source, isDeleted: boolean): void {
    this.hasEdited = true
    for (const { recorded } of this.family()) {
      const versions = [...recorded].filter(([, ref]) => sourceKey(ref) === sourceKey(source))
      for (const [key] of versions) recorded.delete(key)
      if (versions.length > 0 && !isDeleted) recorded.set(refKey(sourceOf(source)), sourceOf(source))
    }
  }

  async gate(claims: Claims, consumer: Consumer | undefined, signal: Signal): Promise<Decision> {
    const decision = await this.routes.gate(claims, this.step, consumer, signal)
    this.noteClaims(claims)
    return decision
  }

  async filter(claims: readonly Claim[], signal: Signal): Promise<Claim[]> {
    const fresh = await this.routes.filter(claims, this.step, signal)
    this.noteClaims(fresh)
    return fresh
  }

  /** Records the very versions that the body has seen, or is denied. */
  private async record(refs: readonly Ref[], signal: Signal): Promise<void> {
    const unrecorded = refs.filter((ref) => !this.recorded.has(refKey(ref)))
    await this.routes.read(this.step, unrecorded, false, signal)
    for (const ref of unrecorded) {
      this.recorded.set(refKey(ref), ref)
      this.candidates.delete(refKey(ref))
    }
  }

  recordCandidates(signal: Signal): Promise<void> {
    return this.record([...this.candidates.values()], signal)
  }

  /** An attempt's lists, and what to call once the gateway has stored them. */
  async manifest(chosen: readonly Item[] | undefined, offered: readonly Source[] | undefined) {
    const all = chosen?.map(receiptOf) ?? [...this.items.values()]
    const decided = [...this.candidates.keys()]
    const included = all.slice(-MAX_LIST_ENTRIES)
    await this.record(all.slice(0, -MAX_LIST_ENTRIES), this.signal)
    const onStored = () => {
      this.noteRecorded(included)
      for (const key of decided) this.candidates.delete(key)
    }
    return { included, offered: offered?.map(sourceOf) ?? [...this.references.values()], onStored }
  }

  /** A nested body can see all that the bodies around it hold, and an open step can't be listed as a use. */
  async inherit(): Promise<void> {
    for (const outer of this.outer) {
      const isNew = (claim: Claim) => !this.claims.has(claimKey(claim))
      // The outer step's edits count only for a gate that covers it, and only 'all' covers an open step.
      const needsItsEdits = outer.hasEdited && outer.claims.size > 0 && outer.routes.run === this.routes.run
      const everything = outer.usesAll || needsItsEdits ? await claimsFor(this, 'all', outer.routes, this.signal) : []
      if (everything === 'all' && !this.usesAll) await this.gate('all', undefined, this.signal)
      const claims = [...outer.claims.values(), ...(everything === 'all' ? [] : everything)].filter(isNew)
      if (claims.length > 0) await this.gate(claims, undefined, this.signal)
      await this.record([...outer.recorded.values(), ...outer.candidates.values()], this.signal)
    }
  }
}
