import { appendFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { spawnGateway } from '../support/gateway.js'
import { queryPostgres, scratchPostgres } from '../support/scratch.js'
import { filesBeside, migrate, newSource, startMigrate, startProxy, tablesIn, verify } from './support.js'

const RUNS = 3000

/** Where a fault is put in: at a statement, or inside the rows on their way in or out. */
const POINTS = {
  'the lock': 'pg_try_advisory_xact_lock',
  'the schema': 'create table projects',
  'the copy': 'run-1500',
  'a sequence': 'setval',
  'an index': 'CREATE UNIQUE INDEX steps_by_id ON public.steps USING btree (project, id)\0',
  'the verification': '\trun-1500\t',
  'the record': 'insert into storage_migrations',
  'the commit': 'commit\0',
  "the commit's answer": 'COMMIT\0',
}

test('after SIGKILL at any point the target is empty or whole, the source as it was, and the next run ends it', async () => {
  const [source, target] = [newSource({ runs: RUNS }), await scratchPostgres()]
  const files = filesBeside(source)
  for (const [point, text] of Object.entries(POINTS)) {
    const proxy = await startProxy(target, (chunk) => {
      if (!chunk.includes(text)) return undefined
      run.kill()
      return 'hold'
    })
    const run = startMigrate(source, proxy.url)
    expect((await run.ended).status, point).toBe(null)
    expect((await tablesIn(target)).length > 0, point).toBe(point === "the commit's answer")
    expect(filesBeside(source), point).toEqual(expect.arrayContaining(files))
  }
  expect(await migrate(source, target)).toMatchObject({ status: 0, stdout: expect.stringMatching(/already run/) })
  expect((await verify(source, target)).status).toBe(0)
}, 180_000)

test('a connection that drops at any point ends the run with an error, and the next run ends the job', async () => {
  const [source, target] = [newSource({ runs: RUNS }), await scratchPostgres()]
  for (const [point, text] of Object.entries(POINTS)) {
    const proxy = await startProxy(target, (chunk) => (chunk.includes(text) ? 'drop' : undefined))
    const lost = expect.stringMatching(/^The connection to Postgres was lost/)
    expect(await migrate(source, proxy.url), point).toMatchObject({ status: 1, stderr: lost })
    expect((await tablesIn(target)).length > 0, point).toBe(point === "the commit's answer")
  }
  expect((await migrate(source, target)).status).toBe(0)
  expect((await verify(source, target)).status).toBe(0)
}, 180_000)

test('no server can start on the source in the middle, and a network that goes silent ends the run', async () => {
  const [source, target] = [newSource({ runs: RUNS }), await scratchPostgres()]
  const proxy = await startProxy(target, (chunk) => (chunk.includes(POINTS['the copy']) ? 'hold' : undefined))
  const run = migrate(source, proxy.url)
  await expect.poll(() => proxy.isSilent, { timeout: 30_000 }).toBe(true)
  await expect(spawnGateway({ database: source })).rejects.toThrow(/locked/)
  expect(await run).toMatchObject({ status: 1, stderr: expect.stringMatching(/connection to Postgres was lost/) })
  expect(await tablesIn(target)).toEqual([])
}, 120_000)

test('a write that got past the lock is noticed before the commit', async () => {
  const [source, target] = [newSource(), await scratchPostgres()]
  const proxy = await startProxy(target, (chunk) => {
    if (chunk.includes(POINTS['the record'])) appendFileSync(`${source}-wal`, 'a frame')
    return undefined
  })
  expect((await migrate(source, proxy.url)).status).toBe(3)
  expect(await tablesIn(target)).toEqual([])
})

test('one byte changed on the way fails the verification, and nothing is committed', async () => {
  const [source, target] = [newSource(), await scratchPostgres()]
  const proxy = await startProxy(target, (chunk) => {
    const at = chunk.indexOf('\0\x05alice')
    if (at >= 0) chunk.write('A', at + 2)
    return chunk
  })
  const failed = expect.stringMatching(/runs did not verify/)
  expect(await migrate(source, proxy.url)).toMatchObject({ status: 1, stderr: failed })
  expect(await tablesIn(target)).toEqual([])
})

test('three runs at once all succeed, and leave one copy', async () => {
  const [source, target] = [newSource({ runs: RUNS }), await scratchPostgres()]
  const results = await Promise.all([1, 2, 3].map(() => migrate(source, target, '--json')))
  expect(results.map(({ status }) => status)).toEqual([0, 0, 0])
  expect(results.filter(({ stdout }) => JSON.parse(stdout).status === 'migrated')).toHaveLength(1)
  expect(await queryPostgres(target, 'select count(*)::int from runs')).toEqual([{ count: RUNS }])
})
