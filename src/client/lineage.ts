import { type Claim, type Claims, claimKey, unfinishedClaim } from './claims.js'
import { RefusedError } from './errors.js'
import { MAX_LIST_ENTRIES, type Routes, sourceOf } from './routes.js'
import type { Consumer, Decision, Item, Reason, Ref, Source } from './types.js'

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
  return steps
    .filter(({ id, status }) => status !== 'discarded' && !running.has(id))
    .map(({ id }) => unfinishedClaim(id))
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
  /** Steps that can hand the body text without a handle: by an error, a stream or a variable. */
  private readonly unfinished = new Set<Lineage>()

  constructor(
    readonly routes: Routes,
    readonly step: string,
    readonly signal: Signal,
    /** The steps in whose bodies this one was started. */
    readonly outer: readonly Lineage[],
    readonly reportsNotFound: boolean,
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

  async noteResolved(items: readonly Item[], references: readonly Source[]): Promise<void> {
    const receipts = items.map(receiptOf)
    const added = receipts.filter((item) => !this.recorded.has(refKey(item)))
    // A failing step can name only one list of candidates, so those that don't fit are recorded at once.
    const room = () => MAX_LIST_ENTRIES - this.candidates.size
    while (added.length > room()) await this.record(added.splice(room()), this.signal)
    for (const item of added) this.candidates.set(refKey(item), item)
    for (const item of receipts) this.items.set(refKey(item), item)
    for (const reference of references) this.references.set(sourceKey(reference), sourceOf(reference))
  }

  /** The body is about to be handed text by `other`, or has started it. */
  noteUnfinished(other: Lineage): void {
    if (!this.family().includes(other)) this.unfinished.add(other)
  }

  /** To discard a step is to say that nothing of it is kept. */
  noteDiscarded(steps: readonly string[]): void {
    const ids = new Set(steps)
    for (const { unfinished } of this.family()) {
      for (const other of unfinished) if (ids.has(other.step)) unfinished.delete(other)
    }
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

  /** The claims on these unfinished steps that are still to be made, once the store has all that they were handed. */
  private async claimsOn(others: Iterable<Lineage>, visited = new Set(this.family())): Promise<Claim[]> {
    const claims: Claim[] = []
    for (const other of [...others]) {
      if (visited.has(other)) continue
      visited.add(other)
      await other.whileOpen(() => other.recordCandidates(this.signal))
      await other.routes.failures.resend()
      claims.push(unfinishedClaim(other.step), ...(await this.claimsOn(other.unfinished, visited)))
    }
    return claims.filter((claim) => !this.claims.has(claimKey(claim)))
  }

  private async addUses(claims: Claims, consumer: Consumer | undefined, signal: Signal): Promise<Decision> {
    const decision = await this.routes.gate(claims, this.step, consumer, signal)
    this.noteClaims(claims)
    return decision
  }

  private async coverUnfinished(signal: Signal): Promise<void> {
    const claims = await this.claimsOn(this.unfinished)
    if (claims.length > 0) await this.addUses(claims, undefined, signal)
  }

  async gate(claims: Claims, consumer: Consumer | undefined, signal: Signal): Promise<Decision> {
    await this.coverUnfinished(signal)
    return this.addUses(claims, consumer, signal)
  }

  /** The claims that are not fresh, each with its reasons. */
  async filter(claims: readonly Claim[], signal: Signal): Promise<Map<Claim, Reason[]>> {
    await this.coverUnfinished(signal)
    const stale = await this.routes.filter(claims, this.step, signal)
    this.noteClaims(claims.filter((claim) => !stale.has(claim)))
    return stale
  }

  /** An inner step has succeeded, and the body gets its output without asking a gate. */
  async takeOutput(inner: Lineage, outputSha256: string, signal: Signal): Promise<void> {
    await this.addUses([{ step: inner.step, outputSha256 }], undefined, signal)
    this.unfinished.delete(inner)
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

  /** Closes the step as failed. A gate on 'all' covers it still, since a conversation may hold what it saw. */
  fail(settling: Promise<unknown>): Promise<void> {
    this.isOpen = false
    // Each inner step covers the unfinished ones before it, so the last of them stand for all.
    const seenSteps = [...this.unfinished].map(({ step }) => step).slice(-MAX_LIST_ENTRIES)
    return this.routes.failures.report({ step: this.step, seen: [...this.candidates.values()], seenSteps }, settling)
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

  /** Adds what the body can see of other steps: all that the bodies around it hold, and the unfinished steps in it. */
  async catchUp(): Promise<void> {
    for (const outer of this.outer) await this.inherit(outer)
    await this.coverUnfinished(this.signal)
  }

  /** Copies the outer step's lineage. A use of that step would also bring all that it reads after this one has ended. */
  private async inherit(outer: Lineage): Promise<void> {
    const isNew = (claim: Claim) => !this.claims.has(claimKey(claim))
    const everything = outer.usesAll ? await claimsFor(this, 'all', outer.routes, this.signal) : []
    if (everything === 'all' && !this.usesAll) await this.addUses('all', undefined, this.signal)
    const held = [...outer.claims.values(), ...(await this.claimsOn(outer.unfinished))]
    // The outer step's edits count only for a gate that covers it.
    const edits = outer.hasEdited && held.length > 0 ? [unfinishedClaim(outer.step)] : []
    const claims = [...edits, ...held, ...(everything === 'all' ? [] : everything)].filter(isNew)
    if (claims.length > 0) await this.addUses(claims, undefined, this.signal)
    await this.record([...outer.recorded.values(), ...outer.candidates.values()], this.signal)
  }
}
