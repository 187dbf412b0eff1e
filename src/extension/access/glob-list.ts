import { yieldIfDue } from '../../runtime/yield.js'
import { unavailable } from '../driver.js'
import { exclusionPatterns, grantPatterns, isExclusion, type Pattern, prefixOf } from './globs.js'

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
  #beforeQuery: Glob | undefined

  constructor(private readonly text: string) {}

  /** A query can hold anything, so the path must match too: `*.md` does not grant `pay.pdf?.md`. */
  matchesWithQuery(id: string, path: string): boolean {
    this.#beforeQuery ??= new Glob(this.text.replace(/\\?\?.*/s, '') || '.')
    return this.matches(id) && (this.matches(path) || this.#beforeQuery.matches(path))
  }

  matches(path: string): boolean {
    this.#prefix ??= prefixOf(this.text)
    if (!path.startsWith(this.#prefix)) return false
    this.#patterns ??= compile(this.text)
    return this.#patterns.some(
      ({ text, regExp }) => path === text || (path.includes(regExp.literal) && regExp.test(path)),
    )
  }
}

export class GlobList {
  readonly #globs: Glob[]

  constructor(globs: string[]) {
    this.#globs = globs.map((text) => new Glob(text))
  }

  /** It pauses between globs, so that neither many globs nor many paths hold up other requests. */
  async matches(id: string, signal: AbortSignal, withoutQuery?: string): Promise<boolean> {
    for (const glob of this.#globs) {
      const pause = yieldIfDue()
      if (pause) await pause.then(() => signal.throwIfAborted())
      if (withoutQuery === undefined ? glob.matches(id) : glob.matchesWithQuery(id, withoutQuery)) return true
    }
    return false
  }
}
