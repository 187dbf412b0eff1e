import { unavailable } from '../origin.js'
import { pace } from '../reading/content.js'
import { exclusionPatterns, grantPatterns, isExclusion, type Pattern } from './globs.js'

// What each piece of work counts as for `pace`, in bytes of hashing.
const COMPILING_COST_PER_CHARACTER = 4096
const STATE_COST = 4
const SKIPPING_COST = 32

function compile(glob: string): Pattern[] {
  try {
    return isExclusion(glob) ? exclusionPatterns(glob) : grantPatterns(glob)
  } catch {
    throw unavailable("The provider's access file has a glob that is too large.", 'Split it into several globs.')
  }
}

/** Globs that are compiled on first use, since a file may name thousands of actors. */
export class GlobList {
  readonly #compiled: Pattern[][] = []

  constructor(private readonly globs: string[]) {}

  /** It pauses between globs, so that neither many globs nor many paths hold up other requests. */
  async matches(path: string, signal: AbortSignal): Promise<boolean> {
    let index = 0
    for (const glob of this.globs) {
      let cost = this.#compiled[index] ? 0 : glob.length * COMPILING_COST_PER_CHARACTER
      const patterns = this.#compiled[index] ?? compile(glob)
      this.#compiled[index++] = patterns
      const isMatch = patterns.some(({ text, regExp }) => {
        const isCandidate = path.includes(regExp.literal)
        cost += SKIPPING_COST + path.length * (isCandidate ? regExp.size * STATE_COST : 1)
        return path === text || (isCandidate && regExp.test(path))
      })
      const pause = pace(cost)
      if (pause) await pause.then(() => signal.throwIfAborted())
      if (isMatch) return true
    }
    return false
  }
}
