// Thompson's construction: a regular expression as a graph of states, of which a text can be in several at once.
import type { AST } from '@eslint-community/regexpp'

const MAX_STATES = 200_000

/** `seenAt` is the last step in which the state was entered, so that no step enters it twice. */
export type State = { seenAt: number } & (
  | { kind: 'read'; accepts(code: number): boolean; next: State }
  | { kind: 'fork'; options: State[] }
  | { kind: 'start' | 'end'; next: State }
  | { kind: 'look'; inner: Automaton; negate: boolean; next: State }
  | { kind: 'accept' }
)

export interface Automaton {
  entry: State
  /** It reads from the end of the text to its start. */
  isBackward: boolean
}

function testOf(node: AST.Character | AST.CharacterClass | AST.CharacterSet): (code: number) => boolean {
  if (node.type === 'Character') {
    const { value } = node
    return (code) => code === value
  }
  if (node.raw === '.') return () => true
  if (node.raw === '[^/]') return (code) => code !== 0x2f
  // A class reads one character, so the native engine has nothing to backtrack over.
  const members = new RegExp(node.raw)
  return (code) => members.test(String.fromCharCode(code))
}

/** For a pattern with the flag `s` alone. */
export function automatonOf(pattern: AST.Pattern): Automaton {
  let size = 0

  function build(alternatives: AST.Alternative[], isBackward: boolean): Automaton {
    const fork = (options: State[]) => ({ kind: 'fork' as const, options, seenAt: 0 })

    function anyOf(options: AST.Alternative[], next: State): State {
      const entries = options.map(({ elements }) =>
        (isBackward ? elements : elements.toReversed()).reduce((after, element) => stateOf(element, after), next),
      )
      return entries.length === 1 && entries[0] ? entries[0] : fork(entries)
    }

    function repeat({ element, min, max }: AST.Quantifier, next: State): State {
      if (max === 1) return fork([stateOf(element, next), ...(min === 0 ? [next] : [])])
      if (min > 1 || Number.isFinite(max)) {
        let entry = Number.isFinite(max) ? next : repeat({ element, min: 0, max } as AST.Quantifier, next)
        for (let count = min; Number.isFinite(max) && count < max; count++)
          entry = fork([stateOf(element, entry), next])
        for (let count = 0; count < min; count++) entry = stateOf(element, entry)
        return entry
      }
      const loop = fork([next])
      const body = stateOf(element, loop)
      loop.options.push(body)
      return min === 0 ? loop : body
    }

    function stateOf(node: AST.Element, next: State): State {
      if (++size > MAX_STATES) throw new RangeError('The pattern is too large.')
      if (node.type === 'Character' || node.type === 'CharacterClass' || node.type === 'CharacterSet')
        return { kind: 'read', accepts: testOf(node), next, seenAt: 0 }
      if (node.type === 'Group' || node.type === 'CapturingGroup') return anyOf(node.alternatives, next)
      if (node.type === 'Quantifier') return repeat(node, next)
      if (node.type !== 'Assertion' || node.kind === 'word') throw new TypeError('No glob gives this pattern.')
      if (!('alternatives' in node)) return { kind: node.kind, next, seenAt: 0 }
      // One pass against its direction finds every position at which a lookaround holds.
      const inner = build(node.alternatives, node.kind === 'lookahead')
      return { kind: 'look', inner, negate: node.negate, next, seenAt: 0 }
    }

    return { entry: anyOf(alternatives, { kind: 'accept', seenAt: 0 }), isBackward }
  }

  return build(pattern.alternatives, false)
}
