import type { FilterResult } from '../protocol/types.js'
import type { Audience } from './audience.js'
import { type Claim, type Claims, claimKey, unfinishedClaim } from './claims.js'
import { isRefused } from './errors.js'
import { filterUnchanged } from './rereadable.js'
import { MAX_LIST_ENTRIES, type Purpose, type Routes, sourceOf } from './routes.js'
import { receiptOf, Sightings } from './sightings.js'
import type { Decision, Item, Ref, Source } from './types.js'

type Signal = AbortSignal | undefined

const RECALL: Purpose = { consumer: 'recall' }

/** `'all'` means one run's steps. For a step of another run they must be listed. */
export async function claimsFor(target: Lineage, claims: Claims, of: Routes, signal: Signal): Promise<Claims> {
  if (claims !== 'all' || target.routes.run === of.run) return claims
  const running = new Set(target.family().map(({ step }) => step))
  const steps = await of.steps(signal)
  return steps
    .filter(({ id, status }) => status !== 'discarded' && !running.has(id))
    .map(({ id }) => unfinishedClaim(id))
}

/** `first`, and all that `next` leads to from there. */
function closure(first: Iterable<Lineage>, next: (lineage: Lineage) => Iterable<Lineage>): Lineage[] {
  const all = new Set(first)
  for (const lineage of all) for (const other of next(lineage)) all.add(other)
  return [...all]
}

/** Sees to it that all that an open step's body has been handed is in the step's stored lineage. */
export class Lineage {
  isOpen = true
  hasFailed = false
  /** A rereading step that started on a change. The gateway adds nothing to its lineage until it has caught up. */
  isOutdated = false
  readonly sightings = new Sightings()
  private usesAll = false
  private hasEdited = false
  private readonly claims = new Map<string, Claim>()
  /** What such a step has recalled, and the store has yet to be told of. */
  private readonly recalled = new Map<string, Claim>()
  /** Steps that can hand the body text without a handle: by an error, a stream or a variable. */
  private readonly unfinished = new Set<Lineage>()

  constructor(
    readonly routes: Routes,
    readonly step: string,
    readonly signal: Signal,
    /** The steps in whose bodies this one was started. */
    readonly outer: readonly Lineage[],
    readonly reportsNotFound: boolean,
    readonly audience: Audience,
  ) {}

  /** This step and the open ones around it. */
  family(): Lineage[] {
    return closure([this], ({ outer }) => outer.filter(({ isOpen }) => isOpen))
  }

  /** `undefined` if this step ends first. Its output is then made, so nothing that passes later can reach it. */
  async whileOpen<T>(work: () => Promise<T>): Promise<T | undefined> {
    try {
      return this.isOpen ? await work() : undefined
    } catch (error) {
      if (!this.isOpen && isRefused(error) && error.code === 'step_closed') return undefined
      throw error
    }
  }

  noteClaims(claims: Claims): void {
    if (claims === 'all') this.usesAll = true
    else for (const claim of claims) this.claims.set(claimKey(claim), claim)
  }

  /** The body has started `other`, or is about to be handed text by it. */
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

  noteEdit(source: Source, isDeleted: boolean): void {
    this.hasEdited = true
    for (const { sightings } of this.family()) sightings.noteEdit(source, isDeleted)
  }

  async noteResolved(items: readonly Item[], references: readonly Source[]): Promise<void> {
    const receipts = items.map(receiptOf)
    // A failing step can name only one list of candidates, so those that don't fit are recorded at once.
    const overflow = this.sightings
      .unrecorded(receipts)
      .slice(Math.max(0, MAX_LIST_ENTRIES - this.sightings.candidates.length))
    await this.record(overflow, this.signal)
    this.sightings.noteResolved(receipts, references)
  }

  async gate(claims: Claims, purpose: Purpose, signal: Signal): Promise<Decision> {
    if (this.isOutdated && this.isOpen && purpose.consumer === 'recall' && claims !== 'all') {
      const decision = await this.routes.gate(claims, undefined, purpose, signal)
      this.noteRecalled(claims)
      return decision
    }
    await this.addNewUses(await this.claimsOnUnfinished([this]), signal)
    return this.addUses(claims, purpose, signal)
  }

  async filter(claims: readonly Claim[], audience: Audience, signal: Signal): Promise<Map<Claim, FilterResult>> {
    if (this.isOutdated && this.isOpen) {
      const results = await filterUnchanged(this.routes, claims, audience, signal)
      this.noteRecalled(claims.filter((claim) => results.get(claim)?.fresh === true))
      return results
    }
    await this.addNewUses(await this.claimsOnUnfinished([this]), signal)
    const results = await this.routes.filter(claims, { step: this.step, audience }, signal)
    this.noteClaims(claims.filter((claim) => results.get(claim)?.fresh === true))
    return results
  }

  /** An attempt's own gate does not cover what was recalled and is not yet stored. */
  async gateRecalled(): Promise<void> {
    if (this.recalled.size > 0) await this.routes.gate([...this.recalled.values()], undefined, RECALL, this.signal)
  }

  async addRecalled(): Promise<void> {
    const claims = [...this.recalled.values()]
    if (claims.length > 0) await this.addUses(claims, RECALL, this.signal)
    for (const claim of claims) this.recalled.delete(claimKey(claim))
  }

  /** An inner step has succeeded, and the body gets its output without asking a gate. */
  async takeOutput(inner: Lineage, outputSha256: string, signal: Signal): Promise<void> {
    await this.addUses([{ step: inner.step, outputSha256 }], {}, signal)
    // The steps that it left open may yet be handed candidates, which only the client knows of.
    for (const other of inner.unfinishedIn([inner])) if (other.isOpen) this.noteUnfinished(other)
    this.unfinished.delete(inner)
  }

  recordCandidates(signal: Signal): Promise<void> {
    return this.record(this.sightings.candidates, signal)
  }

  /** An attempt's lists, and what to call once the gateway has stored them. */
  async manifest(chosen: readonly Item[] | undefined, offered: readonly Source[] | undefined) {
    const { items, candidates, references } = this.sightings
    const all = chosen?.map(receiptOf) ?? items
    const included = all.slice(-MAX_LIST_ENTRIES)
    await this.record(all.slice(0, -MAX_LIST_ENTRIES), this.signal)
    const onStored = () => {
      this.sightings.noteRead(included)
      this.sightings.dropCandidates(candidates)
    }
    return { included, offered: offered?.map(sourceOf) ?? references, onStored }
  }

  /**
   * What the body can see of other steps: the unfinished ones, and all that the bodies around it hold. That is copied,
   * since a use of an outer step would also bring what it reads after this one has ended.
   */
  async claimsInSight(): Promise<{ usesAll: boolean; claims: Claim[] }> {
    const around = this.around()
    // Taken first: a step that succeeds meanwhile moves from the unfinished ones to its outer step's claims.
    const claims = await this.claimsOnUnfinished([this, ...around])
    let usesAll = false
    for (const outer of around) {
      const everything = outer.usesAll ? await claimsFor(this, 'all', outer.routes, this.signal) : []
      usesAll ||= everything === 'all'
      claims.push(...outer.claims.values(), ...(everything === 'all' ? [] : everything))
    }
    // An outer step's edits count only for a gate that covers it.
    const editors = claims.length > 0 ? around.filter((outer) => outer.hasEdited) : []
    return { usesAll, claims: [...editors.map(({ step }) => unfinishedClaim(step)), ...claims] }
  }

  /** Adds those claims, and the sources that the bodies around it were handed. */
  async addWhatIsInSight(): Promise<void> {
    const { usesAll, claims } = await this.claimsInSight()
    if (usesAll && !this.usesAll) await this.addUses('all', {}, this.signal)
    await this.addNewUses(claims, this.signal)
    await this.record(
      this.around().flatMap(({ sightings }) => [...sightings.recorded, ...sightings.candidates]),
      this.signal,
    )
  }

  /** Closes the step as failed. A gate on 'all' covers it still, since a conversation may hold what it saw. */
  fail(settling: Promise<unknown>): Promise<void> {
    const others = this.unfinishedIn([this])
    const seen = [this, ...others].flatMap(({ isOpen, sightings }) => (isOpen ? sightings.candidates : []))
    const seenSteps = others.map(({ step }) => step).filter((step) => this.isNew(unfinishedClaim(step)))
    seenSteps.push(...[...this.recalled.values()].map(({ step }) => step))
    this.isOpen = false
    this.hasFailed = true
    return this.routes.failures.report({ step: this.step, seen, seenSteps }, settling)
  }

  private noteRecalled(claims: readonly Claim[]): void {
    for (const claim of claims) if (this.isNew(claim)) this.recalled.set(claimKey(claim), claim)
    this.noteClaims(claims)
  }

  private around(): Lineage[] {
    return closure(this.outer, ({ outer }) => outer)
  }

  private isNew(claim: Claim): boolean {
    return !this.claims.has(claimKey(claim))
  }

  /** The unfinished steps in these bodies, and in theirs. */
  private unfinishedIn(bodies: readonly Lineage[]): Lineage[] {
    return closure(bodies, ({ unfinished }) => unfinished).filter((lineage) => !bodies.includes(lineage))
  }

  /** Answers once the store has all that those steps were handed. */
  private async claimsOnUnfinished(bodies: readonly Lineage[]): Promise<Claim[]> {
    const others = this.unfinishedIn(bodies)
    for (const other of others) {
      await other.whileOpen(() => other.addRecalled())
      await other.whileOpen(() => other.recordCandidates(this.signal))
      await other.routes.failures.resend()
    }
    return others.map(({ step }) => unfinishedClaim(step))
  }

  private async addUses(claims: Claims, purpose: Purpose, signal: Signal): Promise<Decision> {
    const decision = await this.routes.gate(claims, this.step, purpose, signal)
    this.noteClaims(claims)
    return decision
  }

  private async addNewUses(claims: readonly Claim[], signal: Signal): Promise<void> {
    const added = new Map(claims.filter((claim) => this.isNew(claim)).map((claim) => [claimKey(claim), claim]))
    if (added.size > 0) await this.addUses([...added.values()], {}, signal)
  }

  /** Records the very versions that the body has seen, or is denied. */
  private async record(refs: readonly Ref[], signal: Signal): Promise<void> {
    const unrecorded = this.sightings.unrecorded(refs)
    await this.routes.read(this.step, unrecorded, false, signal)
    this.sightings.noteRecorded(unrecorded)
  }
}
