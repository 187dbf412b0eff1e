// `storage-migrate migrate` against pgloader, on one store and one Postgres: node bench/migrate/main.mjs [ROWS]
import { spawnSync } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { mkdtempSync, rmSync, statSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import postgres from 'postgres'
import { providePostgres } from '../../test/support/postgres-server.mjs'
import { makeStore } from './store.mjs'

const ROWS = Number(process.argv[2] ?? 1_000_000)
const MIB = 1024 * 1024
/** Its default of 1 GiB runs out on this store. */
const PGLOADER_HEAP = ['--dynamic-space-size', '4096']
const COMMAND = fileURLToPath(new URL('../../dist/migrate/main.js', import.meta.url))
const REPORT_MEMORY = new URL('report-memory.mjs', import.meta.url).href

function timed(program, args) {
  const startedAt = performance.now()
  const { status, stdout, stderr } = spawnSync(program, args, { encoding: 'utf8', maxBuffer: 64 * MIB })
  if (status !== 0) throw new Error(`${program} failed: ${stderr}`)
  return { seconds: (performance.now() - startedAt) / 1000, stdout, stderr }
}

function migrate(source, target) {
  const args = ['migrate', '--source', source, '--target', target, '--migration-id', 'bench']
  const { seconds, stderr } = timed(process.execPath, ['--import', REPORT_MEMORY, COMMAND, ...args])
  return { seconds, peakMib: Number(/peak-kib (\d+)/.exec(stderr)[1]) / 1024 }
}

/** Runs `load` on a new database. It counts the rows, because pgloader exits 0 after a failure too. */
async function onNewDatabase(serverUrl, store, load) {
  const admin = postgres(serverUrl, { max: 1 })
  const target = new URL(serverUrl)
  const name = `bench_${randomUUID().slice(0, 8)}`
  target.pathname = `/${name}`
  await admin.unsafe(`create database ${name}`)
  const sql = postgres(target.href, { max: 1 })
  try {
    await admin`checkpoint`
    const result = load(store.file, target.href)
    const tables =
      await sql`select tablename from pg_tables where schemaname = 'public' and tablename <> 'storage_migrations'`
    let rows = 0
    for (const { tablename } of tables) rows += Number((await sql`select count(*) from ${sql(tablename)}`)[0].count)
    if (rows !== store.rows) throw new Error(`${rows} of ${store.rows} rows arrived. ${result.stdout ?? ''}`)
    return result
  } finally {
    await sql.end()
    await admin.unsafe(`drop database ${name} with (force)`)
    await admin.end()
  }
}

if (!(ROWS >= 20_000)) throw new Error('ROWS must be a number, 20000 or more.')
if (spawnSync('pgloader', ['--version']).error)
  throw new Error('This benchmark needs pgloader: apt-get install pgloader')
const server = await providePostgres()
const dir = mkdtempSync(join(tmpdir(), 'source-recheck-bench-'))
try {
  const storeOf = async (name, rows) => ({ file: join(dir, name), rows: await makeStore(join(dir, name), rows) })
  const [small, large] = [await storeOf('small.db', ROWS / 10), await storeOf('large.db', ROWS)]
  console.log(`store: ${large.rows} rows, ${Math.round(statSync(large.file).size / MIB)} MiB`)
  const tenth = await onNewDatabase(server.url, small, migrate)
  const ours = await onNewDatabase(server.url, large, migrate)
  console.log(`migrate, with verification: ${ours.seconds.toFixed(1)} s`)
  console.log(`peak memory: ${Math.round(ours.peakMib)} MiB (target: under 200)`)
  console.log(`peak memory / that of a tenth the rows: ${(ours.peakMib / tenth.peakMib).toFixed(2)} (target: 1.3)`)
  const theirs = await onNewDatabase(server.url, large, (source, target) =>
    timed('pgloader', [...PGLOADER_HEAP, '--root-dir', join(dir, 'pgloader'), `sqlite://${source}`, target]),
  )
  console.log(`pgloader, without: ${theirs.seconds.toFixed(1)} s`)
  console.log(
    `time of migrate / time of pgloader: ${(ours.seconds / theirs.seconds).toFixed(2)} (target: 1, goal: 0.5)`,
  )
} finally {
  rmSync(dir, { recursive: true, force: true })
  await server.stop()
}
