// Finds the names in a query, a view or a function's body. It needs no grammar: the catalog says which names are real.

export interface Name {
  schema: string | null
  name: string
}

export interface References {
  relations: Name[]
  functions: Name[]
  /** Its words and the contents of its strings, without those in columns that only show a value. */
  terms: Set<string>
  /** It builds SQL while it runs. */
  isDynamic: boolean
}

const TOKEN =
  /--[^\n]*|\/\*.*?\*\/|\$(?<tag>\w*)\$.*?\$\k<tag>\$|[eE]'(?:[^'\\]|\\.|'')*'|'(?:[^']|'')*'|"(?:[^"]|"")*"|::|:?[\p{L}_][\p{L}\p{N}_$]*|\S/gsu
const BEFORE_RELATION = ['from', 'join', 'table']
const ENDS_FROM = 'select where group having window order limit offset union intersect except into loop ;'.split(' ')
const DECIDES = '= < > ~ @ & ? case in like ilike is select allowed pg_has_role'.split(' ')

const isName = (token = '') => /^["\p{L}_]/u.test(token) && !token.endsWith("'")
const unquoted = (token = '') => (token.startsWith('"') ? token.slice(1, -1).replaceAll('""', '"') : token)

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
    else if (ENDS_FROM.includes(token)) inFrom.splice(-1, 1, false)
    else if (isName(token)) {
      const { isCall, ...name } = nameAt(tokens, index)
      if (isCall) functions.push(name)
      else if (expectsRelation) relations.push(name)
    }
    expectsRelation = BEFORE_RELATION.includes(token) || (token === ',' && inFrom.at(-1) === true)
  }
  return { relations, functions }
}

/** A column like `:actor as viewer` names the actor, but checks nothing. */
function withoutPlainColumns(tokens: string[]): string[] {
  const kept: string[][] = []
  let column: string[] | undefined
  let depth = 0
  for (const token of tokens) {
    if (token === '(' || token === '[') depth++
    if (token === ')' || token === ']') depth--
    if (depth > 0 || !(token === 'select' || (column && [',', 'from'].includes(token)))) {
      if (column) column.push(token)
      else kept.push([token])
      continue
    }
    if (column?.some((each) => DECIDES.includes(each))) kept.push(column)
    column = token === 'from' ? undefined : []
  }
  return [...kept, column ?? []].flat()
}

export function referencesOf(text: string, kind: 'query' | 'function'): References {
  const tokens = tokensOf(text)
  const terms = (kind === 'query' ? withoutPlainColumns(tokens) : tokens)
    .filter((_, index, all) => all[index - 1] !== '.')
    .flatMap((token) => (/['$]$/.test(token) ? (token.match(/[\w.]+/g) ?? []).map((word) => `'${word}'`) : [token]))
  return { ...namesIn(tokens), terms: new Set(terms), isDynamic: kind === 'function' && tokens.includes('execute') }
}
