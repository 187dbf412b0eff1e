// A result column like `reader = current_user as is_mine` names the actor, but checks nothing unless it is put to use.

/** The names of the columns that a query puts to use. */
export interface UsedColumns {
  /** In a condition, or as `allowed`. */
  deciding: ReadonlySet<string>
  /** As the source's text. */
  shown: ReadonlySet<string>
}

export const USED_BY_GATEWAY: UsedColumns = { deciding: new Set(['allowed']), shown: new Set(['text']) }

export const CLAUSES = 'select where group having window order limit offset union intersect except into loop ;'.split(
  ' ',
)
const BEFORE_SUBQUERY = ['from', 'join', 'lateral', 'as', 'materialized']
/** A shown column with one of these can withhold its value. */
const MASKS = ['case', 'select', 'filter']

export const unquoted = (token = '') => (token.startsWith('"') ? token.slice(1, -1).replaceAll('""', '"') : token)

/** `current_user` and its like look like a column's name, but are none. */
const isPlainName = (tokens: string[]): boolean =>
  tokens.at(-2) === '.' || (tokens.length === 1 && !/^(:|current_|user$)/.test(tokens[0] ?? ''))

interface Column {
  tokens: string[]
  isOutermost: boolean
}

/** Parts the result columns of a query, and of the subqueries that it reads as tables, from its other clauses. */
function split(tokens: string[]): { columns: Column[]; clauses: string[] } {
  const columns: Column[] = []
  const clauses: string[] = []
  // For each open bracket, whether a SELECT in it makes a table rather than a value.
  const isTable = [true]
  let column: (Column & { depth: number }) | undefined
  for (const [index, token] of tokens.entries()) {
    const before = tokens[index - 1] ?? ''
    const keyword = before === '.' || before === 'as' || (token === 'from' && before === 'distinct') ? '' : token
    if (column?.depth === isTable.length && [',', ')', 'from', ...CLAUSES].includes(keyword)) {
      column = token === ',' ? { ...column, tokens: [] } : undefined
      if (column) columns.push(column)
      if (column) continue
    }
    const into = column?.tokens ?? clauses
    into.push(token)
    if (token === '(' || token === '[') {
      const opensTable = (BEFORE_SUBQUERY.includes(before) && tokens[index - 2] !== 'distinct') || before === '('
      isTable.push(!column && isTable.at(-1) === true && opensTable)
    } else if (token === ')' || token === ']') isTable.pop()
    else if (keyword === 'select' && isTable.at(-1)) {
      column = { tokens: [], isOutermost: isTable.length === 1, depth: isTable.length }
      columns.push(column)
    }
  }
  return { columns, clauses }
}

/** The tokens that have a say in who gets a row or its text, and what the query uses of the views that it reads. */
export function tokensInUse(tokens: string[], outer: UsedColumns): { tokens: string[]; used: UsedColumns } {
  const { columns, clauses } = split(tokens)
  const passesAll = columns.some(({ tokens, isOutermost }) => isOutermost && tokens.at(-1) === '*')
  const deciding = new Set([...clauses.map(unquoted), ...(passesAll ? outer.deciding : [])])
  const shown = new Set(passesAll ? outer.shown : [])
  const kept = [clauses]
  const pending = new Set(columns)
  // One column's use can bring in another, wherever that stands.
  for (let size = -1; size !== deciding.size + shown.size; ) {
    size = deciding.size + shown.size
    for (const column of pending) {
      const used = column.isOutermost ? outer : { deciding, shown }
      const name = unquoted(column.tokens.at(-1))
      // A subquery's column without a name may be given one from outside.
      const isUnnamed = !column.isOutermost && column.tokens.at(-2) !== 'as' && !isPlainName(column.tokens)
      const isMask = used.shown.has(name) && column.tokens.some((token) => MASKS.includes(token))
      if (used.shown.has(name)) for (const token of column.tokens) shown.add(unquoted(token))
      if (!used.deciding.has(name) && !isUnnamed && !isMask) continue
      for (const token of column.tokens) deciding.add(unquoted(token))
      kept.push(column.tokens)
      pending.delete(column)
    }
  }
  return { tokens: kept.flat(), used: { deciding, shown } }
}
