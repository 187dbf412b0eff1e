// MCP has no code for a refusal, and none for a tool's errors, so their words must tell.
import { outcomes } from '../../driver.js'
import type { Failure } from '../../reader.js'

/** Stands for the source's name, so that the words of an id decide nothing. */
const SOURCE = '\uFFFC'

const SAYS_MISSING =
  /\b(not[ _]found|no such|does(n't| not) exist|no longer exists|(could not|couldn't|cannot) (be found|find)|unknown resource)\b/i

const SAYS_FORBIDDEN =
  /\b(forbidden|(access|permission)[ _](is )?denied|not (allowed|permitted)|(do not|don't) have (access|permission))\b/i

export const SUGGESTS_OUTAGE =
  /\b(session|token|credential|connection|host|server|service|upstream|backend|database|table|index|bucket|route|endpoint|method|tool|module|command|config|configuration|initialized|timeout|timed out|limit|quota|retry|again|temporarily|unavailable)s?\b/i

/** What SDKs put before the message of an error that a handler threw. */
const PREAMBLE = /^(\s*(MCP error -?\d+|Error( (executing|calling) tool \S+?| reading resource \S+?)?):\s)+/i

/** With only these words beside the verdict, a message can speak of nothing but the source. */
const NEUTRAL_WORDS = new Set(
  `a an the this that requested is was are you to for of on or with id uri path name named read view access error
   resource source file directory document note page record row item entry object article issue ticket`.split(/\s+/),
)

/** A file system's errors, as Node and Python word them, and the reference server's own refusals. */
const FILE_ERRORS: [RegExp, Failure][] = [
  [/^(ENOENT:|ENOTDIR:|\[Errno 20?\]) [^\n]*\uFFFC['"]$/, outcomes.missing],
  [/^(EACCES:|EPERM:|\[Errno 13?\]) [^\n]*\uFFFC['"]$/, outcomes.forbidden],
  [/^(EISDIR:|\[Errno 21\]) /, outcomes.unreadable],
  [/^Access denied - (path|symlink target|parent directory) outside allowed directories:/, outcomes.forbidden],
]

/** Replaces each name where it stands by itself, and not as a piece of another word. */
export function withoutNames(message: string, names: string[]): string {
  const anyName = names.map((name) => name.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&')).join('|')
  return message
    .replace(PREAMBLE, '')
    .replace(new RegExp(`(?<![\\p{L}\\p{N}_]|Errno )(${anyName})(?![\\p{L}\\p{N}_])`, 'gu'), SOURCE)
    .trim()
}

export const saysResourceIsMissing = (words: string): boolean =>
  SAYS_MISSING.test(words) && (words.includes(SOURCE) || /\bresource\b/i.test(words))

function speaksOnlyOfSource(words: string): boolean {
  // Any noun may stand right before the name, as in "Customer 42 not found".
  const rest = words.toLowerCase().replace(/\b\p{L}+( with id)?[ :#'"`]+\uFFFC/u, '')
  return (rest.match(/[\p{L}\p{N}]+/gu) ?? []).every((word) => NEUTRAL_WORDS.has(word))
}

/** Undefined unless the whole message is about the source. `words` comes from `withoutNames`. */
export function failureByWords(words: string): Failure | undefined {
  const fileError = FILE_ERRORS.find(([pattern]) => pattern.test(words))
  if (fileError) return fileError[1]
  if (SUGGESTS_OUTAGE.test(words)) return undefined
  const says = (verdict: RegExp) => verdict.test(words) && speaksOnlyOfSource(words.replace(verdict, ';'))
  if (says(SAYS_FORBIDDEN)) return outcomes.forbidden
  return says(SAYS_MISSING) ? outcomes.missing : undefined
}
