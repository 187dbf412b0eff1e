// A large store: the rows of real runs, written again and again under new ids.
import { connectSqlite } from '#built/sqlite/driver.js'
import { createGateway } from '../../dist/src/index.js'

const SEED_RUNS = 20
const STEPS_PER_RUN = 4
const SOURCES_PER_STEP = 3
/** Columns that hold an id. Each copy of the rows gets a prefix of its own in them. */
const ID_COLUMNS = new Set(['uid', 'id', 'run', 'step', 'parent', 'attempt', 'project', 'run_id', 'step_id'])

const wiki = {
  recheck: async ({ sources }) => ({ sources: sources.map(({ id }) => ({ id, status: 'ok', text: `Page ${id}` })) }),
}

async function writeRealRuns(database) {
  const gateway = await createGateway({ database, providers: { wiki } })
  for (let number = 0; number < SEED_RUNS; number++) {
    const run = await gateway.client().run({ actor: `user-${number}@example.com` })
    const uses = []
    for (let turn = 0; turn < STEPS_PER_RUN; turn++) {
      const output = await run.step(`turn-${turn}`, { uses: uses.slice(-1) }, async (step) => {
        for (let page = 0; page < SOURCES_PER_STEP; page++) {
          await step.read({ provider: 'wiki', id: `handbook/${number}/page-${turn}-${page}.md` })
        }
        return step.call({ prompt: `Question ${turn}` }, async () => `Answer ${turn}`)
      })
      uses.push(output)
    }
  }
  await gateway.close()
}

/** Returns how many rows it has: about `wantedRows`. */
export async function makeStore(file, wantedRows) {
  await writeRealRuns(file)
  const db = connectSqlite(file)
  db.exec('pragma synchronous = off; pragma cache_size = -200000; begin')
  const tables = db
    .prepare("select name from sqlite_schema where type = 'table' and name not glob 'sqlite_*'")
    .pluck()
    .all()
  const countRows = () =>
    tables.reduce((sum, name) => sum + db.prepare(`select count(*) from ${name}`).pluck().get(), 0)
  const copies = Math.round(wantedRows / countRows())
  for (const table of tables) {
    const columns = db.prepare("select name from pragma_table_info(?) where name <> 'seq'").pluck().all(table)
    if (!columns.some((name) => ID_COLUMNS.has(name))) continue
    db.exec(`create temp table seed as select * from ${table}`)
    const values = columns.map((name) => (ID_COLUMNS.has(name) ? `@prefix || ${name}` : name))
    const insert = db.prepare(`insert into ${table} (${columns}) select ${values} from seed`)
    for (let copy = 1; copy < copies; copy++) insert.run({ prefix: copy.toString(36).padStart(3, '0') })
    db.exec('drop table seed')
  }
  db.exec('commit')
  const rows = countRows()
  db.close()
  return rows
}
