import { readdirSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { describe, expect, test } from 'vitest'
import { ADMIN_KEY, runCommand, spawnGateway } from '../support/gateway.js'
import { newProject, outcome, source, success } from '../support/project.js'
import { queryPostgres, scratchDir, stores } from '../support/scratch.js'
import { startWiki } from '../support/wiki.js'

async function allStored(database: string, dir: string) {
  if (!database.startsWith('postgres'))
    return ['', '-wal'].map((suffix) => readFileSync(database + suffix, 'latin1')).join() + readdirSync(dir)
  const [{ dump }] = await queryPostgres(database, "select schema_to_xml('public', true, false, '')::text as dump")
  return dump
}

describe.each(stores)('serve, on %s', (store) => {
  test('no source text, quote, goal or key reaches the store, the log or an error', async () => {
    const wiki = await startWiki()
    const gateway = await spawnGateway({ store, providers: { wiki: wiki.entry } })
    const project = await newProject(gateway, wiki, { 'visible-id': 'CANARY text, CANARY quote' })
    const run = await project.newRun()
    project.shelf.found = { candidates: [{ id: 'visible-id', quote: 'CANARY quote' }], references: [] }
    const { items } = success(await run.post('/resolve', { provider: 'wiki', goal: 'CANARY goal' }))
    const step = await run.start('draft')
    success(await run.attempt(step, items))
    const { key } = success(await gateway.call('POST', '/v1/keys', { role: 'viewer' }))
    const failures = [
      await run.attempt(step, [{ ...items[0], text: 'CANARY forged' }]),
      await run.read(step, { ...source('visible-id'), quote: 'CANARY absent' }),
    ]
    project.shelf.intercept = () => ({ sources: [{ id: 'CANARY', status: 'CANARY' }] })
    failures.push(await run.gate('all'), await gateway.call('GET', '/v1/keys', undefined, { key }))
    for (const secret of [key, ADMIN_KEY]) failures.push(await gateway.call('DELETE', `/v1/keys/${secret}`))
    const stored = await allStored(gateway.database, gateway.dir)
    const { stderr } = await gateway.stop()
    expect([stored.includes('visible-id'), stderr.includes('provider_invalid')]).toEqual([true, true])
    for (const secret of ['CANARY', key, ADMIN_KEY])
      expect([stored, stderr, ...failures.map(({ text }) => text)].join()).not.toContain(secret)
  })

  test('SIGTERM lets a gate in flight end, then exits 0', async () => {
    const wiki = await startWiki()
    const gateway = await spawnGateway({ store, providers: { wiki: wiki.entry } })
    const project = await newProject(gateway, wiki)
    const run = await project.newRun()
    const step = await run.step('draft', ['a'])
    let stopped: Promise<{ status: number }>
    project.shelf.intercept = () => {
      stopped = gateway.stop()
      return sleep(300)
    }
    const answer = await run.gate([step])
    const { status, stderr }: any = await stopped!
    expect([outcome(answer), status]).toEqual(['allow', 0])
    const lines = stderr
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line))
    expect(lines).toContainEqual(
      expect.objectContaining({ requestId: answer.headers.get('x-request-id'), operation: 'gate', status: 200 }),
    )
  })
})

test('without a key in the environment, the first start makes one, for its owner alone, and the next keeps it', async () => {
  const env = { SOURCE_RECHECK_ADMIN_KEY: '' }
  const first = await spawnGateway({ env })
  const { keyFile } = JSON.parse(first.output.stderr.split('\n').find((line) => line.includes('keyFile'))!)
  const key = readFileSync(keyFile, 'utf8').trim()
  expect(statSync(keyFile).mode & 0o077).toBe(0)
  expect((await first.stop()).stderr).not.toContain(key)
  const second = await spawnGateway({ env, dir: first.dir, database: first.database })
  expect(success(await second.call('GET', '/v1/keys', undefined, { key })).keys).toHaveLength(1)
})

test('a port that is taken is named', async () => {
  const { url } = await startWiki()
  const cwd = scratchDir({ 'source-recheck.yaml': `listen: ${new URL(url).host}` })
  expect(await runCommand('source-recheck', ['serve'], { cwd })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/EADDRINUSE.*"listen"/),
  })
})

test('init writes a start that keys works on, and replaces nothing', async () => {
  const cwd = scratchDir({ 'docs/mine.md': 'mine' })
  const run = (...args: string[]) => runCommand('source-recheck', args, { cwd })
  expect((await run('init')).status).toBe(0)
  expect(readdirSync(join(cwd, 'docs'))).toEqual(['mine.md'])
  expect((await run('init')).status).toBe(3)
  const { id } = JSON.parse((await run('keys', 'create', '--role', 'engine', '--project', 'default', '--json')).stdout)
  expect((await run('keys', 'list')).stdout).toMatch(new RegExp(`^${id} +engine .* default\n$`))
  expect((await run('keys', 'delete', id)).status).toBe(0)
  expect(JSON.parse((await run('keys', 'list', '--json')).stdout)).toEqual({ keys: [] })
  expect(await run('keys', 'create', '--role', 'root')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('--role'),
  })
  expect((await run('no-such-command')).status).toBe(2)
})
