import { ownDenial } from './errors.js'
import { hashValue } from './hash.js'
import type { Reason, Use, Uses } from './types.js'

/** A use as the gateway takes it. */
export interface Claim {
  step: string
  outputSha256?: string
  unfinished?: true
}
export type Claims = readonly Claim[] | 'all'

export const claimKey = ({ step, outputSha256, unfinished }: Claim): string => `${step} ${outputSha256 ?? unfinished}`

export const unfinishedClaim = (step: string): Claim => ({ step, unfinished: true })

function claimOf(use: Use): Claim {
  if (typeof use === 'object' && use !== null) {
    if ('step' in use && typeof use.step === 'string') return { step: use.step, outputSha256: hashValue(use.value) }
    if ('stepId' in use && typeof use.stepId === 'string') {
      return use.unfinished === true ? unfinishedClaim(use.stepId) : { step: use.stepId }
    }
  }
  throw new TypeError('Expected a handle, { value, step }, as run.step returns it. Did you forget an await?')
}

export interface Claimed<U extends Use> {
  use: U
  claim: Claim
  /** Other code runs while the gate does, and may have changed the value since it was hashed. */
  isIntact(): boolean
}

export function claimEach<U extends Use>(uses: readonly U[]): Claimed<U>[] {
  if (!Array.isArray(uses)) throw new TypeError("`uses` is required: a list of handles ([] for none), or 'all'.")
  const textOf = (use: Use) => ('value' in use && typeof use.value === 'string' ? use.value : undefined)
  return Array.from(uses, (use: U) => {
    const claim = claimOf(use)
    const text = textOf(use)
    const isIntact = () => (text === undefined ? claimKey(claimOf(use)) === claimKey(claim) : textOf(use) === text)
    return { use, claim, isIntact }
  })
}

export const changedMeanwhile = (steps: string[]): Reason => ({
  code: 'output_mismatch',
  steps,
  detail: 'The value was changed while its gate ran.',
})

export function claimAll(uses: Uses): { claims: Claims; assertIntact(): void } {
  const claimed = uses === 'all' ? [] : claimEach(uses)
  return {
    claims: uses === 'all' ? uses : claimed.map(({ claim }) => claim),
    assertIntact() {
      const steps = claimed.filter(({ isIntact }) => !isIntact()).map(({ claim }) => claim.step)
      if (steps.length === 0) return
      throw ownDenial(changedMeanwhile(steps))
    },
  }
}
