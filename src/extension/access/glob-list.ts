import { unavailable } from '../origin.js'
import { pace } from '../reading/content.js'
import { exclusionPatterns, grantPatterns, isExclusion, type Pattern, prefixOf } from './globs.js'

// What each piece of work counts as for `pace`, in bytes of hashing.
const COMPILING_COST_PER_CHARACTER = 4096
const PREFIX_COST = 2048
const STATE_COST = 4
const SKIPPING_COST = 32

function compile(glob: string): Pattern[] {
  try {
    return isExclusion(glob) ? exclusionPatterns(glob) : grantPatterns(glob)
  } catch {
    throw unavailable("The provider's access file has a glob that is too large.", 'Split it into several globs.')
  }
}

/** It is compiled only when a path starts as it does, since a file may hold many thousands. */
class Glob {
  #prefix: string | undefined
  #patterns: Pattern[] | undefined

  constructor(private readonly text: string) {}

  match(path: string): { isMatch: boolean; cost: number } {
    let cost = this.#prefix === undefined ? PREFIX_COST : SKIPPING_COST
    this.#prefix ??= prefixOf(this.text)
    if (!path.startsWith(this.#prefix)) return { isMatch: false, cost }
    if (!this.#patterns) cost += this.text.length * COMPILING_COST_PER_CHARACTER
    this.#patterns ??= compile(this.text)
    const isMatch = this.#patterns.some(({ text, regExp }) => {
      const isCandidate = path.includes(regExp.literal)
      cost += path.length * (isCandidate ? regExp.size * STATE_COST : 1)
      return path === text || (isCandidate && regExp.test(path))
    })
    return { isMatch, cost }
  }
}

export class GlobList {
  readonly #globs: Glob[]

  constructor(globs: string[]) {
    this.#globs = globs.map((text) => new Glob(text))
  }

  /** It pauses between globs, so that neither many globs nor many paths hold up other requests. */
  async matches(path: string, signal: AbortSignal): Promise<boolean> {
    for (const glob of this.#globs) {
      const { isMatch, cost } = glob.match(path)
      const pause = pace(cost)
      if (pause) await pause.then(() => signal.throwIfAborted())
      if (isMatch) return true
    }
    return false
  }
}
