import { expect, test } from 'vitest'
import { verifyBundle } from '../../src/ledger/verify/index.js'
import { runCommand, startGateway } from '../support/gateway.js'
import { success } from '../support/project.js'
import { scratchPostgres } from '../support/scratch.js'
import { checkpointOf, faultsIn, keyOf, richRun, startWorld } from './support.js'

test('a store that was moved to Postgres has the same roots and key, passes the audit, and goes on', async () => {
  const { gateway, project, providers } = await startWorld()
  await richRun(project, 'carol')
  const { run, last } = await richRun(project)
  success(await project.post('/erase', { actor: 'carol' }))
  const [before, key] = [await checkpointOf(project), await keyOf(project)]
  await gateway.stop()
  const moved = { dir: gateway.dir, database: await scratchPostgres() }
  const args = ['migrate', '--source', gateway.database, '--target', moved.database, '--migration-id', 'first']
  expect(await runCommand('storage-migrate', args)).toMatchObject({ status: 0 })
  expect(await faultsIn(moved, before.note)).toEqual([])
  project.gateway = await startGateway({ ...moved, providers })
  expect(await checkpointOf(project)).toEqual(before)
  const later = await run.step('later', [], [last])
  expect(verifyBundle(success(await project.get(`/steps/${later}/proof`)), key).steps).toHaveLength(4)
  expect(await faultsIn(moved, before.note)).toEqual([])
}, 60_000)
