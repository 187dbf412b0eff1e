import { createHash } from 'node:crypto'
import { copyFileSync } from 'node:fs'
import { join } from 'node:path'
import { audit } from '../../src/ledger/audit/audit.js'
import { verifyCheckpoint } from '../../src/ledger/verify/index.js'
import { connectSqlite } from '../../src/sqlite/driver.js'
import { openStore } from '../../src/store/open.js'
import { startGateway } from '../support/gateway.js'
import { newProject, sha256, source, success } from '../support/project.js'
import { queryPostgres, scratchDir } from '../support/scratch.js'
import { startWiki } from '../support/wiki.js'

const digest = (...parts: Buffer[]) => createHash('sha256').update(Buffer.concat(parts)).digest()
const splitOf = (count: number) => 2 ** Math.ceil(Math.log2(count) - 1)

/** RFC 9162 as it is written, as the oracle for the fast tree. */
export const naive = {
  root(leaves: string[]): string {
    if (leaves.length === 1) return digest(Buffer.of(0), Buffer.from(leaves[0]!)).toString('hex')
    const split = splitOf(leaves.length)
    const halves = [leaves.slice(0, split), leaves.slice(split)].map((half) => Buffer.from(naive.root(half), 'hex'))
    return digest(Buffer.of(1), ...halves).toString('hex')
  },
  path(index: number, leaves: string[]): string[] {
    if (leaves.length === 1) return []
    const split = splitOf(leaves.length)
    const [left, right] = [leaves.slice(0, split), leaves.slice(split)]
    return index < split
      ? [...naive.path(index, left), naive.root(right)]
      : [...naive.path(index - split, right), naive.root(left)]
  },
  subproof(size: number, leaves: string[], isWhole = true): string[] {
    if (size === leaves.length) return isWhole ? [] : [naive.root(leaves)]
    const split = splitOf(leaves.length)
    const [left, right] = [leaves.slice(0, split), leaves.slice(split)]
    return size <= split
      ? [...naive.subproof(size, left, isWhole), naive.root(right)]
      : [...naive.subproof(size - split, right, false), naive.root(left)]
  },
}

/** Several statements are allowed when nothing is selected. */
export async function query(database: string, text: string): Promise<any[]> {
  if (database.startsWith('postgres')) return queryPostgres(database, text)
  const db = connectSqlite(database)
  try {
    if (/^\s*select/.test(text)) return db.prepare(text).all()
    db.exec(text)
    return []
  } finally {
    db.close()
  }
}

/** The faults that an audit finds, as `table: detail`. */
export async function faultsIn({ database, dir }: { database: string; dir: string }, ...notes: string[]) {
  const store = await openStore(database, { asItIs: true })
  const saved = notes.map((note) => ({ name: 'the saved checkpoint', note }))
  const { findings } = await audit(store, { keyFiles: [join(dir, 'ledger.key')], saved }).finally(store.close)
  return findings.map(({ table, detail }) => `${table}: ${detail}`)
}

/** A copy of a store that nothing is connected to. `drop` frees it. */
export async function copyOf(database: string) {
  if (!database.startsWith('postgres')) {
    const copy = join(scratchDir(), 'copy.db')
    copyFileSync(database, copy)
    return { database: copy, drop: async () => {} }
  }
  const server = process.env.TEST_DATABASE_URL!
  const name = `${new URL(database).pathname.slice(1)}_${Math.random().toString(36).slice(2, 8)}`
  await queryPostgres(server, `create database ${name} template ${new URL(database).pathname.slice(1)}`)
  const drop = () => queryPostgres(server, `drop database ${name} with (force)`)
  return { database: new URL(`/${name}`, database).href, drop }
}

export async function startWorld(setup: object = {}) {
  const wiki = await startWiki()
  const providers = { wiki: { ...wiki.entry, writable: true } }
  const gateway = await startGateway({ providers, ...setup })
  return { wiki, providers, gateway, project: await newProject(gateway, wiki) }
}

export type Project = Awaited<ReturnType<typeof newProject>>

export const keyOf = async (project: Project): Promise<string> => success(await project.get('/ledger/keys')).keys[0]

export async function checkpointOf(project: Project) {
  const answer = await project.get('/ledger/checkpoint')
  success(answer)
  return { ...verifyCheckpoint(answer.text, await keyOf(project)), note: answer.text }
}

export async function entriesOf(project: Project) {
  const entries: { index: number; leaf: string; body: string | null }[] = []
  for (;;) {
    const page = success(await project.get(`/ledger/entries?from=${entries.length}&limit=1000`)).entries
    if (page.length === 0) return entries
    entries.push(...page)
  }
}

/** A run with a row in every table that a run can have one in. */
export async function richRun(project: Project, actor = 'alice') {
  const run = await project.newRun(actor, { labels: { team: 'support' } })
  const first = await run.step('first', ['a'])
  const second = await run.start('second', [first])
  const { attempt } = success(await run.attempt(second, await run.items('b'), { offered: [source('c')] }))
  success(await project.post(`/attempts/${attempt.id}/evidence`, source('c')))
  success(await run.settle(attempt.id))
  success(await project.post(`/steps/${second}/writes`, { source: source('b'), sourceHash: sha256('edited') }))
  success(await run.finish(second, 'second', { cites: [source('a'), source('elsewhere')] }))
  const dropped = await run.step('dropped', ['c'])
  success(await run.discard(dropped))
  const last = await run.step('last', [], 'all')
  await run.gate(['no-such-step'])
  return { run, first, second, dropped, last }
}
