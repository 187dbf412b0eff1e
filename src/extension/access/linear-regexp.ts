// Matches without backtracking. RE2 and V8's linear engine lack the lookaheads that globs are translated to.
import { type AST, RegExpParser } from '@eslint-community/regexpp'
import { type Automaton, automatonOf, type State } from './automaton.js'

const parser = new RegExpParser()
let lastStep = 0

/** Marks each position at which `automaton` accepts, having started at the first position, or at any. */
function scan({ entry, isBackward }: Automaton, text: string, startsAnywhere: boolean): Uint8Array {
  const accepted = new Uint8Array(text.length + 1)
  const lookarounds = new Map<Automaton, Uint8Array>()
  let pending: State[] = []
  let following: State[] = []
  for (let count = 0; count <= text.length; count++) {
    if (startsAnywhere || count === 0) pending.push(entry)
    if (pending.length === 0) break
    const at = isBackward ? text.length - count : count
    const code = count < text.length ? text.charCodeAt(isBackward ? at - 1 : at) : -1
    const step = ++lastStep
    for (let state = pending.pop(); state; state = pending.pop()) {
      if (state.seenAt === step) continue
      state.seenAt = step
      if (state.kind === 'read') {
        if (code >= 0 && state.accepts(code)) following.push(state.next)
      } else if (state.kind === 'fork') {
        for (const option of state.options) pending.push(option)
      } else if (state.kind === 'look') {
        const holds = lookarounds.get(state.inner) ?? scan(state.inner, text, true)
        lookarounds.set(state.inner, holds)
        if ((holds[at] === 1) !== state.negate) pending.push(state.next)
      } else if (state.kind === 'accept') accepted[at] = 1
      else if (at === (state.kind === 'start' ? 0 : text.length)) pending.push(state.next)
    }
    const emptied = pending
    pending = following
    following = emptied
  }
  return accepted
}

/** The runs of plain characters that every match holds. */
function literalsOf(alternatives: AST.Alternative[]): string[] {
  const runs = ['']
  for (const node of (alternatives.length === 1 && alternatives[0]?.elements) || []) {
    if (node.type === 'Character') runs[runs.length - 1] += String.fromCharCode(node.value)
    else runs.push(...(node.type === 'Group' ? literalsOf(node.alternatives) : []), '')
  }
  return runs.filter(Boolean)
}

export interface LinearRegExp {
  /** Every text that matches holds this, so most others need no `test`. */
  literal: string
  test(text: string): boolean
}

/** As `new RegExp(source, 's')`. */
export function linearRegExp(source: string): LinearRegExp {
  const pattern = parser.parsePattern(source)
  const automaton = automatonOf(pattern)
  const isAnchored = pattern.alternatives.every(({ elements }) => elements[0]?.raw === '^')
  return {
    literal: literalsOf(pattern.alternatives).reduce((best, run) => (run.length > best.length ? run : best), ''),
    test: (text) => scan(automaton, text, !isAnchored).includes(1),
  }
}
