// What a glob means. picomatch translates it to a regular expression, which is then run without backtracking.
import picomatch from 'picomatch'
import { type LinearRegExp, linearRegExp } from './linear-regexp.js'

// Without `posix`, [!a] would match "a". Without `strictSlashes`, a/** would match a file named "a".
// With the flag `s`, a line break in a name does not slip past an exclusion.
const OPTIONS = { dot: true, nonegate: true, windows: false, posix: true, strictSlashes: true, flags: 's' }
/** picomatch asks at each character of `**` whether a folder "." or ".." follows. A plain path has none. */
const NO_DOT_FOLDER = String.raw`(?!(?:^|\/)\.{1,2}(?:\/|$))`
const MAX_RANGE_LENGTH = 10_000

export const isExclusion = (glob: string): boolean => glob.startsWith('!') && !glob.startsWith('!(')

export function tidy(glob: string): string {
  const rooted = glob
    .normalize()
    .replace(/^\.?\//, '')
    .replace(/(^|\/)$/, '$1**')
  // picomatch would read "plans (old)" as a regular expression.
  return /[?*+@!]\(/.test(rooted) ? rooted : rooted.replace(/(?<!\\)[()|"+]/g, '\\$&')
}

/** The plain start of a glob, with which every path that it matches starts too. */
export function prefixOf(glob: string): string {
  if (/[(|]/.test(glob)) return ''
  const [plain = ''] = /^[\p{L}\p{N}_ /-]*/u.exec(tidy(isExclusion(glob) ? glob.slice(1) : glob)) ?? []
  return plain.endsWith('/') ? plain.slice(0, -1) : plain
}

/** Brackets and braces may also be meant as they stand, as in a folder named "q1 [2024-01]". */
const withLiteral = (glob: string): string[] => [...new Set([glob, glob.replace(/(?<!\\)[[\]{}]/g, '\\$&')])]

/** Writes {08..10} as {08,09,10}, as a shell does. To picomatch a range is one character. */
const withRangesWrittenOut = (glob: string): string =>
  glob.replace(/(?<!\\)\{(\d+)\.\.(\d+)\}/g, (_, first: string, last: string) => {
    const length = Math.abs(Number(last) - Number(first)) + 1
    if (!(length <= MAX_RANGE_LENGTH)) throw new RangeError('The range is too long.')
    const width = /^0\d/.test(first) || /^0\d/.test(last) ? Math.max(first.length, last.length) : 0
    const lowest = Math.min(Number(first), Number(last))
    const numbers = Array.from({ length }, (_, index) => String(lowest + index).padStart(width, '0'))
    return length === 1 ? numbers.join() : `{${numbers.join()}}`
  })

/** One reading of a glob, for plain paths in NFC. A path that equals `text` matches, whatever `regExp` says. */
export interface Pattern {
  text: string
  regExp: LinearRegExp
}

function patternsOf(globs: string[], optionSets: picomatch.PicomatchOptions[]): Pattern[] {
  return [...new Set(globs)].flatMap(withLiteral).flatMap((text) => {
    const sources = new Set(optionSets.map((options) => picomatch.makeRe(text, options).source))
    return [...sources].map((source) => ({ text, regExp: linearRegExp(source.replaceAll(NO_DOT_FOLDER, '')) }))
  })
}

export const grantPatterns = (glob: string): Pattern[] => patternsOf([tidy(glob)], [OPTIONS])

/** An exclusion that matches too little gives rights away, so it also gets the readings that picomatch leaves out. */
export function exclusionPatterns(glob: string): Pattern[] {
  const excluded = tidy(glob.slice(1))
  const globs = [excluded, withRangesWrittenOut(excluded)].flatMap((text) => [text, `${text}/**`])
  // picomatch takes a group such as +(a|aa) for plain text, for fear of backtracking.
  const withEveryGroup = { ...OPTIONS, maxExtglobRecursion: false as const }
  return patternsOf(globs, /[*+]\(/.test(excluded) ? [OPTIONS, withEveryGroup] : [OPTIONS])
}
