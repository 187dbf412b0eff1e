// Finds the names in a query, a view or a function's body. It needs no grammar: the catalog says which names are real.
import { CLAUSES, tokensInUse, type UsedColumns, unquoted } from './sql-columns.js'

export interface Name {
  schema: string | null
  name: string
}

export interface References {
  relations: Name[]
  functions: Name[]
  /** Its words and the contents of its strings, without those in columns that only show a value. */
  terms: Set<string>
  /** What it does with the columns and functions that it names. */
  used: UsedColumns
  /** It builds SQL while it runs. */
  isDynamic: boolean
}

const TOKEN =
  /--[^\n]*|\/\*.*?\*\/|\$(?<tag>\w*)\$.*?\$\k<tag>\$|[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"(?:[^"]|"")*"|::|:?[\p{L}_][\p{L}\p{N}_$]*|\S/gsu
const BEFORE_RELATION = ['from', 'join', 'table']

const isName = (token = '') => /^["\p{L}_]/u.test(token) && !token.endsWith("'")

/** Postgres folds only ASCII letters of a name without quotes. */
const tokensOf = (text: string): string[] =>
  (text.match(TOKEN) ?? [])
    .filter((token) => !/^(--|\/\*)/.test(token))
    .map((token) => (token.startsWith('"') ? token : token.replace(/[A-Z]+/g, (letters) => letters.toLowerCase())))

function nameAt(tokens: string[], start: number): Name & { isCall: boolean } {
  let end = start
  while (tokens[end + 1] === '.' && isName(tokens[end + 2])) end += 2
  const schema = end > start ? unquoted(tokens[end - 2]) : null
  return { schema, name: unquoted(tokens[end]), isCall: tokens[end + 1] === '(' }
}

function namesIn(tokens: string[]): Pick<References, 'relations' | 'functions'> {
  const relations: Name[] = []
  const functions: Name[] = []
  // For each open bracket, whether it is in a FROM clause.
  const inFrom = [false]
  let expectsRelation = false
  for (const [index, token] of tokens.entries()) {
    if (token === 'only' || token === 'lateral') continue
    if (token === '(' || token === '[') {
      inFrom.push(expectsRelation)
      continue
    }
    // After a dot, a keyword is a column's name.
    if (tokens[index - 1] === '.') continue
    if (token === ')' || token === ']') inFrom.pop()
    else if (BEFORE_RELATION.includes(token)) inFrom.splice(-1, 1, true)
    else if (CLAUSES.includes(token)) inFrom.splice(-1, 1, false)
    else if (isName(token)) {
      const { isCall, ...name } = nameAt(tokens, index)
      if (isCall) functions.push(name)
      else if (expectsRelation) relations.push(name)
    }
    expectsRelation = BEFORE_RELATION.includes(token) || (token === ',' && inFrom.at(-1) === true)
  }
  return { relations, functions }
}

/** With `outer`, the text is a query of which only those columns are used. Without it, it is a function's body. */
export function referencesOf(text: string, outer?: UsedColumns): References {
  const all = tokensOf(text)
  const words = new Set(all.map(unquoted))
  const { tokens, used } = outer ? tokensInUse(all, outer) : { tokens: all, used: { deciding: words, shown: words } }
  const terms = tokens
    .filter((_, index) => tokens[index - 1] !== '.')
    .flatMap((token) => (/['$]$/.test(token) ? (token.match(/[\w.]+/g) ?? []).map((word) => `'${word}'`) : [token]))
  return { ...namesIn(all), terms: new Set(terms), used, isDynamic: !outer && all.includes('execute') }
}
