// SQLite won't drop a column that a UNIQUE, CHECK or FOREIGN KEY names. The table is made again without those.
import type { Database } from '../../sqlite/driver.js'
import { quoted, RAW_TABLE } from './raw-columns.js'

const OLD_TABLE = 'raw_scope_table_to_drop'
const TOKEN = /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|\/\*.*?\*\/|\w+|./gs
const CONSTRAINT_WORDS = ['constraint', 'unique', 'check', 'foreign', 'primary']

const wordsOf = (tokens: string[]): string[] =>
  tokens.filter((token) => !/^(\s|--|\/\*)/.test(token)).map((token) => token.toLowerCase())

/** Between two constraints of a table, the comma may be left out. */
function startsNextConstraint(definition: string[], token: string): boolean {
  if (!CONSTRAINT_WORDS.includes(token.toLowerCase()) || !definition.includes(')')) return false
  return CONSTRAINT_WORDS.includes(wordsOf(definition)[0] ?? '')
}

/** The definitions between the outer brackets of a CREATE TABLE, each as its tokens, and the text around them. */
function splitDefinitions(sql: string) {
  const split = { before: '', definitions: [] as string[][], after: '' }
  let depth = 0
  for (const token of sql.match(TOKEN) ?? []) {
    if (token === ')') depth--
    if (depth === 1 && startsNextConstraint(split.definitions.at(-1) ?? [], token)) split.definitions.push([])
    if (depth === 0) split[split.definitions.length > 0 ? 'after' : 'before'] += token
    else if (depth > 1 || token !== ',') split.definitions.at(-1)?.push(token)
    if ((depth === 0 && token === '(') || (depth === 1 && token === ',')) split.definitions.push([])
    if (token === '(') depth++
  }
  return split
}

/** `column` is a name that needs no quotes. A primary key stays, since the rows would lose their identity with it. */
function withoutConstraintsOn(sql: string, column: string): string {
  const { before, definitions, after } = splitDefinitions(sql)
  const kept = definitions.flatMap((tokens) => {
    const words = wordsOf(tokens).map((word) => word.replace(`"${column}"`, column))
    if (!words.includes(column) || words.includes('primary')) return [tokens.join('')]
    if (words[0] === column) return [`${column} blob`]
    return CONSTRAINT_WORDS.includes(words[0] ?? '') ? [] : [tokens.join('')]
  })
  return before + kept.join(',') + after
}

/** Empties `column` and frees it of its constraints. It needs a transaction, and foreign keys off. */
export function dropConstraintsOn(db: Database, column: string): void {
  const objects = db
    .prepare<[string], { type: string; name: string; sql: string }>(
      'select type, name, sql from sqlite_schema where lower(tbl_name) = ? and sql is not null order by rowid',
    )
    .all(RAW_TABLE)
  const table = objects.find(({ type }) => type === 'table')
  if (!table) return
  const columns = db.prepare<string[], string>('select name from pragma_table_info(?) where name <> ?').pluck()
  const hasRowid = db.prepare('select wr from pragma_table_list(?)').pluck().get(RAW_TABLE) === 0
  const copied = [...(hasRowid ? ['_rowid_'] : []), ...columns.all(RAW_TABLE, column).map(quoted)]
  // The legacy rename leaves views, triggers and foreign keys pointing at the name, and so at the new table.
  db.exec(
    `pragma legacy_alter_table = on; alter table ${RAW_TABLE} rename to ${OLD_TABLE}; pragma legacy_alter_table = off`,
  )
  db.exec(withoutConstraintsOn(table.sql, column))
  if (db.prepare("select 1 from sqlite_schema where name = 'sqlite_sequence'").get()) {
    db.prepare('update sqlite_sequence set name = ? where name = ?').run(table.name, OLD_TABLE)
  }
  db.exec(`insert or abort into ${RAW_TABLE} (${copied}) select ${copied} from ${OLD_TABLE}; drop table ${OLD_TABLE}`)
  for (const object of objects) if (object !== table) db.exec(object.sql)
}
