import { existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { describe, expect, test, vi } from 'vitest'
import { createGateway } from '../../src/index.js'
import { StoredTree } from '../../src/ledger/stored-tree.js'
import { inclusionSpans } from '../../src/ledger/tree.js'
import { verifyConsistency } from '../../src/ledger/verify/index.js'
import { append, toEntry } from '../../src/store/append.js'
import { startGateway } from '../support/gateway.js'
import { outcome, success } from '../support/project.js'
import { scratchDir, stores } from '../support/scratch.js'
import { checkpointOf, entriesOf, faultsIn, keyOf, naive, query, startWorld } from './support.js'

const started = (id: string) =>
  ({ kind: 'run.started', run: id, id, actor: 'bob', origin: 'user', labels: {} }) as const

const addEntries = ({ gateway, project }: any, count: number) =>
  gateway.services.runtime.store.write({
    project: project.id,
    plan: async () => ({ facts: Array.from({ length: count }, () => started(crypto.randomUUID())) }),
  })

describe.each(stores)('on %s', (store) => {
  test('checkpoints and proofs are those of the naive tree, over several batches, from few rows', async () => {
    const world = await startWorld({ store })
    const { project, gateway } = world
    await addEntries(world, 36)
    const early = await checkpointOf(project)
    await addEntries(world, 1250)
    const { size, root } = await checkpointOf(project)
    const leaves = (await entriesOf(project)).map(({ leaf }) => leaf)
    expect([early.size, size, root]).toEqual([37, 1287, naive.root(leaves)])
    for (const [index, upTo] of [
      [0, 1],
      [15, 16],
      [16, 17],
      [36, size],
      [700, 1000],
      [size - 1, size],
    ] as const) {
      const proofOf = async (route: string) => success(await project.get(`/ledger/${route}`)).proof
      expect(await proofOf(`inclusion?index=${index}&size=${upTo}`)).toEqual(naive.path(index, leaves.slice(0, upTo)))
      expect(await proofOf(`consistency?from=${index + 1}&to=${upTo}`)).toEqual(
        naive.subproof(index + 1, leaves.slice(0, upTo)),
      )
    }
    const { reader } = gateway.services.runtime.store
    let rowsRead = 0
    const counting = async (text: string, values: any) => {
      const rows = await reader.query(text, values)
      rowsRead += rows.length
      return rows
    }
    await new StoredTree({ ...reader, query: counting } as any, project.id).proof(inclusionSpans(700, size))
    expect(rowsRead).toBeLessThanOrEqual(30 + 2 * Math.log2(size))
    expect(await faultsIn(gateway, early.note)).toEqual([])
  })

  test('entries are sealed in the background, and signed only when asked for', async () => {
    const { gateway, project } = await startWorld({ store })
    success(await gateway.call('POST', '/v1/keys', { role: 'viewer' }))
    const unsealed = () => query(gateway.database, 'select seq from ledger_entries where leaf_index is null')
    await vi.waitFor(async () => expect(await unsealed()).toEqual([]), { timeout: 20_000, interval: 200 })
    const signed = () =>
      query(gateway.database, 'select project from ledger_heads where checkpoint is not null order by 1')
    expect(await signed()).toEqual([])
    await gateway.services.ledger.signAll(new AbortController().signal, expect.unreachable as any)
    expect((await signed()).map((head) => head.project)).toEqual(['_keys', 'default', project.id])
  })

  test('two busy replicas sign one history', async () => {
    const { gateway, project, providers } = await startWorld({ store })
    const second = await startGateway({ dir: gateway.dir, database: gateway.database, providers })
    const seen = await Promise.all(
      [gateway, second, gateway, second].map(async (replica) => {
        const own = { ...project, get: (route: string) => replica.call('GET', project.path + route) }
        const checkpoints: any[] = []
        for (let round = 0; round < 8; round++) {
          await addEntries({ gateway: replica, project }, 7)
          checkpoints.push(await checkpointOf(own))
        }
        return checkpoints
      }),
    )
    const leaves = (await entriesOf(project)).map(({ leaf }) => leaf)
    expect(leaves.length).toBe(1 + 4 * 8 * 7)
    for (const { size, root } of seen.flat()) expect(root).toBe(naive.root(leaves.slice(0, size)))
    expect(await faultsIn(gateway)).toEqual([])
  })

  test('a replica with another key keeps gating, and refuses to sign', async () => {
    const { gateway, project, providers } = await startWorld({ store })
    const stranger = await startGateway({ database: gateway.database, providers })
    await checkpointOf(project)
    project.gateway = stranger
    const run = await project.newRun()
    const step = await run.step('draft', ['a'])
    expect(outcome(await run.gate([step]))).toBe('allow')
    for (const route of ['/ledger/checkpoint', '/ledger/keys', `/steps/${step}/proof`]) {
      const { status, body } = await project.get(route)
      expect([status, body.detail]).toEqual([500, expect.stringContaining('signed with another key')])
    }
  })

  test('a tree that was rewritten after its last checkpoint is not signed', async () => {
    const { gateway, project } = await startWorld({ store })
    await project.newRun()
    await checkpointOf(project)
    const leaves = (await entriesOf(project)).map(({ leaf }) => leaf).with(1, 'forged')
    await query(
      gateway.database,
      `update ledger_entries set leaf = 'forged' where project = '${project.id}' and leaf_index = 1;
       update ledger_heads set root = '${naive.root(leaves)}' where project = '${project.id}'`,
    )
    for (let round = 0; round < 2; round++) {
      expect((await project.get('/ledger/checkpoint')).body.detail).toContain('does not extend its last checkpoint')
      await project.newRun()
    }
  })
})

test('on Postgres, an entry that commits after a later one is still sealed', async () => {
  const world = await startWorld({ store: 'postgres' })
  const { gateway, project } = world
  const early = await gateway.services.runtime.store.transaction([], async (tx) => {
    await append(tx, [toEntry(started('late'), project.id, new Date().toISOString())])
    await addEntries(world, 3)
    return checkpointOf(project)
  })
  const late = await checkpointOf(project)
  expect([early.size, late.size]).toEqual([4, 5])
  expect((await entriesOf(project))[4]!.body).toContain('"late"')
  const { proof } = success(await project.get('/ledger/consistency?from=4&to=5'))
  expect(verifyConsistency({ fromSize: 4, toSize: 5, fromRoot: early.root, toRoot: late.root, proof })).toBe(true)
  expect(await faultsIn(gateway)).toEqual([])
})

test('a query that is out of range is refused by its field', async () => {
  const { gateway, project } = await startWorld()
  for (const [route, detail] of [
    ['inclusion?index=1&size=1', 'index must be below size'],
    ['inclusion?index=0&size=2', "size is above the ledger's size"],
    ['inclusion?index=&size=1', 'index'],
    ['inclusion?index=-1&size=1', 'index'],
    ['consistency?from=2&to=1', 'from must not be above to'],
    ['consistency?from=1&to=1e30', 'to'],
    ['entries?limit=-1', 'limit'],
  ]) {
    const { status, body } = await project.get(`/ledger/${route}`)
    expect([status, body.detail], route).toEqual([400, expect.stringContaining(detail!)])
  }
  expect(success(await project.get('/ledger/entries?from=99')).entries).toEqual([])
  for (const id of ['nowhere', '_keys'])
    expect((await gateway.call('GET', `/v1/projects/${id}/ledger/checkpoint`)).status).toBe(404)
})

describe('the key file', () => {
  test('is made private on first start, kept, and never replaced once it has signed', async () => {
    const { gateway, project } = await startWorld()
    const { dir, database } = gateway
    const file = join(dir, 'ledger.key')
    const [pem, key] = [readFileSync(file), await keyOf(project)]
    expect(statSync(file).mode & 0o777).toBe(0o600)
    await checkpointOf(project)
    await gateway.stop()
    rmSync(file)
    await expect(startGateway({ dir, database })).rejects.toThrow(/key file .*ledger.key is missing/)
    await expect(faultsIn(gateway)).rejects.toThrow(/is missing/)
    expect(existsSync(file)).toBe(false)
    writeFileSync(file, 'not a key')
    await expect(startGateway({ dir, database })).rejects.toThrow(/does not hold an Ed25519 private key/)
    writeFileSync(file, readFileSync(join((await startGateway()).dir, 'ledger.key')))
    await expect(startGateway({ dir, database })).rejects.toThrow(/signed with another key/)
    expect((await faultsIn(gateway)).join()).toContain('signed with another key')
    writeFileSync(join(dir, 'moved.pem'), pem)
    project.gateway = await startGateway({ dir, database, ledger: { keyFile: './moved.pem' } })
    expect(await keyOf(project)).toBe(key)
  })

  test('is not replaced once its verifier key has been handed out', async () => {
    const { gateway, project } = await startWorld()
    const { dir, database } = gateway
    await keyOf(project)
    await gateway.stop()
    rmSync(join(dir, 'ledger.key'))
    await expect(startGateway({ dir, database })).rejects.toThrow(/is missing/)
  })

  test('of a gateway in process lies beside its store, where a server finds it too', async () => {
    const database = join(scratchDir(), 'data', 'store.db')
    await (await createGateway({ database })).close()
    const served = await startGateway({ database })
    const places = [dirname(database), process.cwd(), served.dir]
    expect(places.map((dir) => existsSync(join(dir, 'ledger.key')))).toEqual([true, false, false])
  })
})
