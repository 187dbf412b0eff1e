import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { runCommand, spawnGateway, startGateway } from '../support/gateway.js'
import { newProject, success } from '../support/project.js'
import { stores } from '../support/scratch.js'
import { checkpointOf, copyOf, faultsIn, query, richRun, startWorld } from './support.js'

const FORGED = 'f'.repeat(64)

/** A store with a row in every table, a signed checkpoint, and an erasure. */
async function honestStore(store: string) {
  const { gateway, project } = await startWorld({ store, killSwitch: { burst: 9, windowMs: 1000, ratio: 1 } })
  await richRun(project, 'carol')
  const { run } = await richRun(project)
  project.shelf.put('secret', { text: 'secret', only: [] })
  await run.read(await run.start('guess'), 'secret')
  success(await run.post('/end'))
  success(await project.post('/revocations', { actor: 'mallory' }))
  success(await project.post('/erase', { actor: 'carol' }))
  success(await gateway.call('POST', '/v1/keys', { role: 'viewer', projects: [project.id] }))
  await project.put({ status: 'archived' })
  await project.post('/runs', { actor: 'bob' })
  await checkpointOf(project)
  await gateway.stop()
  return { ...gateway, project: project.id }
}

async function faultsAfter(honest: { database: string; dir: string }, statements: string) {
  const { database, drop } = await copyOf(honest.database)
  try {
    await query(database, statements)
    return (await faultsIn({ ...honest, database })).join('\n')
  } finally {
    await drop()
  }
}

const kind = (name: string) => `leaf like '%"kind":"${name}"}' and body is not null`
const firstEntry = (name: string) => `seq = (select min(seq) from ledger_entries where ${kind(name)})`
const repeatEntry = (name: string) => `insert into ledger_entries (project, run, body, leaf, created_at)
  select project, run, body, leaf, created_at from ledger_entries where ${firstEntry(name)}`
const swap = (column: string, a: string, b: string) =>
  [`-7 where ${column} = ${a}`, `${a} where ${column} = ${b}`, `${b} where ${column} = -7`]
    .map((move) => `update ledger_entries set ${column} = ${move}`)
    .join(';')

const DECISION =
  'project, run, run_id, step_id, action, verdict, consumer, checked_sources, duration_ms, details, created_at'

const tamperings: [string, RegExp][] = [
  [
    `update receipts set source_hash = '${FORGED}' where kind = 'read'`,
    /receipts: row \S+ differs from entry \d+ in source_hash/,
  ],
  ['update receipts set position = position + 5', /receipts: row \S+ of entry \d+ is missing/],
  [
    "insert into edges (step, record, position, run, parent) values ('x', 1, 0, 'y', 'z')",
    /edges: row x\/1\/0 is in no entry/,
  ],
  [
    'insert into writes select step, 99, provider, source_id, from_hash, null, null from writes',
    /writes: row \S+\/99 is in no entry/,
  ],
  ["insert into projects values ('rogue', 'active', 'observe', 1, 0, null)", /projects: row rogue is in no entry/],
  [
    `insert into api_keys (id, key_sha256, role, created_at) values ('k', '${FORGED}', 'admin', 0)`,
    /api_keys: row k is in no/,
  ],
  [
    "insert into revocations (id, project, actor, created_at) values ('r', 'nowhere', 'x', 0)",
    /revocations: row r is in no/,
  ],
  [
    `insert into runs (uid, project, id, actor, origin, status, labels, step_count, discard_count, created_at)
    values ('u', 'default', 'r', 'x', 'user', 'running', '{}', 0, 0, 0)`,
    /runs: row r \(u\) is in no entry/,
  ],
  [
    `insert into decisions (id, ${DECISION}) select 'forged', ${DECISION} from decisions limit 1`,
    /decisions: row forged is in no/,
  ],
  ['insert into erasures select uid, project from runs', /is listed in erasures, but was not erased/],
  ['update steps set seq = 1000 - seq', /steps: row \S+ comes before an older step/],
  [`update ledger_entries set body = replace(body, '"a"', '"b"')`, /entry \d+ has a body that does not match its leaf/],
  [
    `update ledger_entries set body = '{' where ${firstEntry('step.read')}`,
    /entry \d+ has a body that is not an entry/,
  ],
  [`update ledger_entries set body = null where ${firstEntry('decision')}`, /entry \d+ has lost its body/],
  [
    `update ledger_entries set body = null where ${firstEntry('revocation.added')}; delete from revocations`,
    /entry \d+ has lost its body/,
  ],
  [`update ledger_entries set body = null where ${kind('run.erased')}`, /entry \d+ has lost its body/],
  [
    `update ledger_entries set body = null, run = (select run from ledger_entries where ${kind('run.erased')})
    where ${firstEntry('decision')}`,
    /entry \d+ erased \d+ entries, not/,
  ],
  [`delete from ledger_entries where ${firstEntry('run.refusals')}`, /entry \d+ is missing/],
  ['delete from ledger_entries where seq = (select max(seq) from ledger_entries)', /rolled back or cut short/],
  [swap('leaf_index', '20', '21'), /the ledger was rewritten/],
  [repeatEntry('step.started'), /unsealed entry \(seq \d+\) is work in run \S+ after it closed/],
  [repeatEntry('project.changed'), /unsealed entry \(seq \d+\) repeats an earlier entry/],
  [repeatEntry('decision'), /repeats decision/],
  [
    `update ledger_nodes set hash = '${FORGED}' where level = 5`,
    /ledger_nodes: row 5\/0 does not match entries 0 to 31/,
  ],
  [
    `insert into ledger_nodes values ('default', 9, 9, '${FORGED}')`,
    /ledger_nodes: has rows for entries that are not sealed/,
  ],
  [
    "update ledger_heads set checkpoint = replace(checkpoint, '/project-', '/other-')",
    /stored checkpoint does not verify/,
  ],
]

const RELIED_ON = 'projects api_keys revocations runs steps edges context_manifests receipts writes decisions'.split(
  ' ',
)

describe.each(stores)('on %s', async (store) => {
  const honest = await honestStore(store)

  test('an honest store passes', async () => expect(await faultsIn(honest)).toEqual([]))

  test.each(tamperings)('it names the fault of: %s', async (statements, fault) => {
    expect(await faultsAfter(honest, statements)).toMatch(fault)
  })

  test.each([...RELIED_ON, 'ledger_nodes', 'ledger_heads'])('it sees rows deleted from %s', async (table) => {
    expect(await faultsAfter(honest, `delete from ${table}`)).toContain(`${table}: `)
  })

  test('it passes beside a busy server, and after that is killed', async () => {
    const gateway = await spawnGateway({ store })
    const project = await newProject(gateway)
    const load = [1, 2].map(async () => {
      const run = await project.newRun()
      for (let round = 0; round < 2000; round++) await run.step('turn')
    })
    const stopped = Promise.allSettled(load)
    for (let round = 0; round < 3; round++) {
      await checkpointOf(project)
      expect(await faultsIn(gateway)).toEqual([])
    }
    const { note } = await checkpointOf(project)
    await gateway.stop('SIGKILL')
    await stopped
    expect(await faultsIn(gateway, note)).toEqual([])
  })
})

describe('column by column', async () => {
  const honest = await honestStore('sqlite')

  test.each(RELIED_ON)('it sees a change in every column of %s', async (table) => {
    const columns = await query(honest.database, `select name, type from pragma_table_info('${table}')`)
    for (const { name, type } of columns.filter(({ name }) => !['seq', 'version'].includes(name))) {
      const value = type === 'TEXT' ? `coalesce(${name}, '') || 'x'` : `coalesce(${name}, 0) + 100`
      const statements = `pragma ignore_check_constraints = on; update ${table} set ${name} = ${value}`
      expect(await faultsAfter(honest, statements), name).toContain(`${table}: row `)
    }
  })
})

test('it sees a change to what is not sealed yet', async () => {
  const honest = await honestStore('sqlite')
  const unseal = 'update ledger_entries set leaf_index = null; delete from ledger_heads; delete from ledger_nodes'
  expect(await faultsAfter(honest, unseal)).toBe('')
  expect(await faultsAfter(honest, `${unseal}; update runs set actor = 'bob'`)).toMatch(
    /differs from unsealed entry \(seq \d+\) in actor/,
  )
})

test('only a saved checkpoint shows a store that was rolled back, also once it has grown again', async () => {
  const { gateway, project } = await startWorld()
  await checkpointOf(project)
  await gateway.stop()
  const { dir } = gateway
  const { database: old } = await copyOf(gateway.database)
  project.gateway = await startGateway({ dir, database: gateway.database })
  await project.newRun()
  const saved = join(dir, 'saved.txt')
  writeFileSync(saved, (await checkpointOf(project)).note.replaceAll('\n', '\r\n'))
  const audit = (...args: string[]) => runCommand('source-recheck', ['audit', '--config', gateway.config, ...args])
  expect((await audit('--checkpoint', saved)).status).toBe(0)
  project.gateway = await startGateway({ dir, database: old })
  expect((await audit()).status).toBe(0)
  expect(await audit('--checkpoint', saved)).toMatchObject({
    status: 3,
    stdout: expect.stringContaining('rolled back'),
  })
  await project.newRun()
  await checkpointOf(project)
  const { status, stdout } = await audit('--checkpoint', saved, '--json')
  expect([status, JSON.parse(stdout).findings[0].detail]).toEqual([3, expect.stringContaining('rewritten')])
}, 60_000)
