import type { RecheckRequest } from '../../provider.js'

// Quoted text, comments and casts come first, so that a placeholder inside one of them stays as it is.
const TOKENS =
  /\b[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|`[^`]*`|\$(?<tag>\w*)\$.*?\$\k<tag>\$|(?<comment>--[^\n]*|\/\*.*?\*\/)|::|:(?<name>ids|actor|project)\b/gs

type Name = 'ids' | 'actor' | 'project'

/** The query without its comments and its last semicolon, so that it can stand inside another. */
function fill(query: string, replace: (name: Name) => string): string {
  return query
    .replace(TOKENS, (token, _tag, comment, name) => (comment ? ' ' : name ? replace(name) : token))
    .replace(/[\s;]+$/, '')
}

export const selectsByIds = (query: string): boolean =>
  /\bin\s*\(\s*\0\s*\)/i.test(fill(query, (name) => (name === 'ids' ? '\0' : '')))

export const bindsActor = (query: string): boolean =>
  fill(query, (name) => (name === 'actor' ? '\0' : '')).includes('\0')

export interface Bound {
  text: string
  values: { name: Name; value: string }[]
}

/** `mark` writes the driver's placeholder for the value at a position, from 1. No value enters the text. */
export function bind(query: string, request: RecheckRequest, mark: (position: number) => string): Bound {
  const values: Bound['values'] = []
  const text = fill(query, (name) =>
    (name === 'ids' ? request.sources.map(({ id }) => id) : [request[name]])
      .map((value) => mark(values.push({ name, value })))
      .join(', '),
  )
  return { text, values }
}
