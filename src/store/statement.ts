import {
  CamelCasePlugin,
  type Compilable,
  DummyDriver,
  Kysely,
  PostgresAdapter,
  PostgresIntrospector,
  PostgresQueryCompiler,
  type RawBuilder,
  SqliteAdapter,
  SqliteIntrospector,
  SqliteQueryCompiler,
  sql,
} from 'kysely'
import type { Connection, Dialect, Value } from './database.js'
import type { Tables } from './tables.js'

/** Kysely only writes the SQL. The drivers run it, so that it is compiled once and stays prepared. */
function compiler(dialect: Dialect): Kysely<Tables> {
  const isSqlite = dialect === 'sqlite'
  return new Kysely<Tables>({
    plugins: [new CamelCasePlugin()],
    dialect: {
      createAdapter: () => (isSqlite ? new SqliteAdapter() : new PostgresAdapter()),
      createDriver: () => new DummyDriver(),
      createIntrospector: (db) => (isSqlite ? new SqliteIntrospector(db) : new PostgresIntrospector(db)),
      createQueryCompiler: () => (isSqlite ? new SqliteQueryCompiler() : new PostgresQueryCompiler()),
    },
  })
}

const compilers = { sqlite: compiler('sqlite'), postgres: compiler('postgres') }

export interface Builder {
  db: Kysely<Tables>
  dialect: Dialect
  /** A list parameter as a table named `alias`, with the text column `value`. */
  each(list: readonly string[] | RawBuilder<unknown>, alias: string): RawBuilder<unknown>
  /**
   * Joins the rows of `table` that meet `condition`, looked up once for each row so far. A planner whose statistics
   * are stale would otherwise scan the table at each level of a lineage.
   */
  lookUp(table: string, condition: RawBuilder<unknown>): RawBuilder<unknown>
  /** JSON text of an array of these SQL expressions. */
  jsonArray(expressions: string): RawBuilder<string>
  /** JSON text of an object, from its keys and their SQL expressions. */
  jsonObject(members: Record<string, string>): RawBuilder<string>
  /** A parameter that holds a JSON list of lists, as a table named `wanted` with these columns, as text. */
  tuples(json: string, columns: readonly string[]): RawBuilder<unknown>
  /** An expression that fails the statement when it is evaluated. Plain SQL has no `raise`. */
  fail(message: string): RawBuilder<unknown>
}

function builderFor(dialect: Dialect): Builder {
  const isSqlite = dialect === 'sqlite'
  return {
    db: compilers[dialect],
    dialect,
    each: (list, alias) =>
      isSqlite
        ? sql`json_each(${list}) as ${sql.raw(alias)}`
        : sql`json_array_elements_text(${list}::text::json) as ${sql.raw(alias)}(value)`,
    lookUp: (table, condition) =>
      isSqlite
        ? sql`cross join ${sql.raw(table)} on ${condition}`
        : sql`cross join lateral (select * from ${sql.raw(table)} where ${condition} offset 0) as ${sql.raw(table)}`,
    jsonArray: (expressions) =>
      sql.raw(isSqlite ? `json_array(${expressions})` : `json_build_array(${expressions})::text`),
    jsonObject(members) {
      const pairs = Object.entries(members).map(([key, expression]) => `'${key}', ${expression}`)
      return sql.raw(isSqlite ? `json_object(${pairs})` : `json_build_object(${pairs})::text`)
    },
    tuples: (json, columns) => sql`(
      select ${sql.raw(columns.map((column, index) => `value ->> ${index} as ${column}`).join(', '))}
      from ${isSqlite ? sql`json_each(${json})` : sql`jsonb_array_elements(${json}::text::jsonb)`}
    ) as wanted`,
    // The random part keeps the planners from evaluating it beforehand.
    fail: (message) =>
      sql.raw(
        isSqlite
          ? `json('${message}' || random())`
          : `cast('source-recheck: ${message}' || left(random()::text, 0) as integer)`,
      ),
  }
}

class Placeholder {
  constructor(readonly name: string) {}
}

const placeholders = new Proxy({}, { get: (_, name) => new Placeholder(String(name)) })

type Arguments<Names> = { [Name in keyof Names]: Value | readonly string[] }

const toValue = (argument: unknown): Value => (Array.isArray(argument) ? JSON.stringify(argument) : (argument as Value))

/**
 * A query that is compiled once for each dialect. `build` gets placeholders, not values: it may pass them to Kysely
 * and do nothing else with them.
 */
export function statement<Given extends Arguments<Given>, Result>(
  build: (builder: Builder, given: Given) => Compilable<Result> | RawBuilder<Result>,
): (connection: Connection, given: Given) => Promise<Result[]> {
  const compiled = new Map<Dialect, { sql: string; parameters: readonly unknown[] }>()
  return (connection, given) => {
    const { dialect } = connection
    const query = compiled.get(dialect) ?? build(builderFor(dialect), placeholders as Given).compile(compilers[dialect])
    compiled.set(dialect, query)
    const values = query.parameters.map((parameter) =>
      toValue(parameter instanceof Placeholder ? given[parameter.name as keyof Given] : parameter),
    )
    return connection.query<Result>(query.sql, values)
  }
}

export const first = async <Result>(rows: Promise<Result[]>): Promise<Result | undefined> => (await rows)[0]
