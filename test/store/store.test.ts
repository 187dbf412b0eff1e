import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { canonicalJson, sha256 } from '../../src/protocol/digest.js'
import { openStore } from '../../src/store/open.js'
import { intoWaves } from '../../src/store/write.js'
import { atEnd, scratchDatabase, scratchDir, stores } from '../support/scratch.js'

const sound = {
  kind: 'included',
  match: 'exact',
  provider: 'wiki',
  id: 'a',
  revision: '1',
  sourceHash: sha256('a'),
  inputSha256: sha256('a'),
}

const reading = (step: string, ...receipts: object[]): any => ({
  project: 'default',
  plan: async () => ({ facts: [{ kind: 'step.read', run: 'run', step, record: 2, receipts }], result: step }),
})

describe.each(stores)('the store, on %s', (kind) => {
  async function open() {
    const location = await scratchDatabase(kind)
    const store = await openStore(location)
    atEnd(store.close)
    const column = async (sql: string) => (await store.reader.query<object>(sql)).map((row) => Object.values(row)[0])
    return { location, store, column }
  }

  test('its own constraints refuse a receipt that could not be rechecked, and keep nothing of that manifest', async () => {
    const { store, column } = await open()
    const flaws = [
      ...['provider', 'id', 'revision', 'sourceHash', 'inputSha256'].flatMap((field) => [
        { [field]: undefined },
        { [field]: '' },
      ]),
      { sourceHash: 'z'.repeat(64) },
      { inputSha256: 'abc' },
      { range: { start: 2, end: 2 } },
      { kind: 'offered', id: '' },
    ]
    for (const flaw of flaws)
      await expect(store.write(reading('flawed', sound, { ...sound, ...flaw }))).rejects.toMatchObject({
        kind: 'refused',
      })
    expect(await column('select count(*) from receipts')).toEqual([0])
    expect(await column("select count(*) from ledger_entries where run = 'run'")).toEqual([0])
  })

  test('one refused or failing job does not take the rest of its group along', async () => {
    const { store, column } = await open()
    const failing = { project: 'default', plan: () => Promise.reject(new Error('no')) }
    const jobs = [
      reading('a', sound),
      reading('b', sound),
      reading('c', { ...sound, revision: '' }),
      failing,
      reading('d', sound),
    ]
    const settled = await Promise.allSettled(jobs.map(store.write))
    expect(settled.map(({ status }) => status)).toEqual(['fulfilled', 'fulfilled', 'rejected', 'rejected', 'fulfilled'])
    expect(await column('select step from receipts order by step')).toEqual(['a', 'b', 'd'])
  })

  test('a plan that no longer holds just before the commit is rolled back and made again', async () => {
    const { store, column } = await open()
    let plans = 0
    const plan = async () =>
      ++plans === 1
        ? { ...(await reading('late', sound).plan()), stillHolds: () => false }
        : { facts: [], result: 'second' }
    expect(await store.write({ project: 'default', plan })).toBe('second')
    expect(await column('select count(*) from receipts')).toEqual([0])
  })

  test("a change's ledger entry is canonical, salted, and bound by its leaf", async () => {
    const { store } = await open()
    await store.write(reading('a', sound))
    const [{ body, leaf }] = await store.reader.query<any>("select body, leaf from ledger_entries where run = 'run'")
    const entry = JSON.parse(body)
    expect(entry).toMatchObject({ kind: 'step.read', receipts: [sound], salt: expect.stringMatching(/.{32}/) })
    expect([body, leaf]).toEqual([
      canonicalJson(entry),
      canonicalJson({ at: entry.at, digest: sha256(body), kind: 'step.read' }),
    ])
  })

  test('several first starts at once make one store', async () => {
    const location = await scratchDatabase(kind)
    const opened = await Promise.all([1, 2, 3].map(() => openStore(location)))
    expect(await opened[0].reader.query('select id from projects')).toEqual([{ id: 'default' }])
    await Promise.all(opened.map((store) => store.close()))
  })

  test('context_manifests has no raw scope column', async () => {
    const { store, column } = await open()
    expect(await column('select count(prompt_sha256) from context_manifests')).toEqual([0])
    for (const name of ['resolve_goal', 'resolve_target_id'])
      await expect(store.reader.query(`select ${name} from context_manifests`)).rejects.toThrow(name)
  })

  test('a store of a newer version is refused untouched', async () => {
    const { location, store } = await open()
    await store.transaction([], (tx) => tx.query('insert into schema_migrations values (999)'))
    await store.close()
    const bytes = () => (kind === 'sqlite' ? sha256(readFileSync(location)) : '')
    const before = bytes()
    await expect(openStore(location)).rejects.toThrow(/version 999, newer .* Upgrade/)
    expect(bytes()).toBe(before)
  })
})

test('a file that is no database is named, and left as it is', async () => {
  const file = join(scratchDir(), 'notes.txt')
  writeFileSync(file, 'not a database, but long enough to be looked at as one')
  await expect(openStore(file)).rejects.toThrow(/notes\.txt: file is not a database/)
  expect(readFileSync(file, 'utf8')).toContain('long enough')
})

test('an error about Postgres shows no password', async () => {
  const url = new URL(process.env.TEST_DATABASE_URL!)
  Object.assign(url, { password: 'hunter2', pathname: '/absent' })
  const error = await openStore(url.href).catch((thrown) => thrown)
  expect(error.message).toContain('/absent')
  expect(error.message).not.toContain('hunter2')
})

test('jobs share a wave only if their locks allow it, and keep their order otherwise', () => {
  const job = (name: string, exclusive: boolean) => ({ locks: [{ name, exclusive }] })
  const jobs = [job('a', false), job('a', false), job('a', true), job('b', true), job('a', false)]
  expect(intoWaves(jobs).map((wave) => wave.map((entry) => jobs.indexOf(entry)))).toEqual([[0, 1, 3], [2], [4]])
})
