import { once } from 'node:events'
import { request as httpRequest } from 'node:http'
import { json } from 'node:stream/consumers'
import postgres from 'postgres'
import { describe, expect, test } from 'vitest'
import { connectSqlite } from '../../src/sqlite/driver.js'
import { ADMIN_KEY, spawnGateway } from '../support/gateway.js'
import { newProject, outcome, success } from '../support/project.js'
import { scratchDir, stores } from '../support/scratch.js'
import { onBothStores, type World } from '../support/suite.js'

const DEADLINE_MS = 1000

/** Keeps every writer out of the store until the returned function is called. */
async function lockStore(database: string) {
  if (!database.startsWith('postgres')) {
    const connection = connectSqlite(database).exec('begin immediate')
    return async () => void connection.close()
  }
  const sql = postgres(database, { max: 1 })
  await sql.unsafe('begin; lock table ledger_entries in exclusive mode')
  return () => sql.end()
}

const verdicts = async ({ project }: World) =>
  success(await project.get('/decisions')).decisions.map(({ verdict }) => verdict)

onBothStores(
  'the deadline',
  (world) => {
    test('a silent provider is denied, recorded, and hung up on', async () => {
      const { run, shelf } = await world()
      const step = await run.step('draft', ['a'])
      const hungUp = new Promise((resolve) => {
        shelf.intercept = (_, response) => response.on('close', resolve) && null
      })
      const answer = await run.gate([step])
      expect([outcome(answer), answer.headers.get('retry-after')]).toEqual([['deadline_exceeded a'], '1'])
      expect(answer.body.decision.durationMs).toBeGreaterThan(DEADLINE_MS - 50)
      await hungUp
    })

    test('a caller that disconnects cancels the read, and gets no step', async () => {
      const made = await world()
      const { project, run, shelf } = made
      const step = await run.step('draft', ['a'])
      const caller = new AbortController()
      const hungUp = new Promise((resolve) => {
        shelf.intercept = (_, response) => {
          response.on('close', resolve)
          caller.abort()
          return null
        }
      })
      await expect(
        run.post('/steps', { id: 'next', name: 'next', uses: [{ step }] }, { signal: caller.signal }),
      ).rejects.toThrow()
      await hungUp
      await expect.poll(() => verdicts(made)).toEqual(['allow', 'deny'])
      expect(success(await project.get('/decisions')).decisions[1].reasons[0].code).toBe('deadline_exceeded')
      expect(outcome(await project.get('/steps/next'))).toBe('not_found')
    })

    test('a store that hangs is a denial without an id, and no allow is committed late', async () => {
      const made = await world()
      const { gateway, project, run } = made
      const step = await run.step('draft', ['a'])
      const unlock = await lockStore(gateway.database)
      const answer = await run.tryStart('next', [step], { id: 'next' })
      await unlock()
      expect([outcome(answer), answer.body.decision.id]).toEqual([['deadline_exceeded', 'store_unavailable'], null])
      await expect.poll(() => verdicts(made)).toEqual(['allow', 'deny'])
      expect(outcome(await project.get('/steps/next'))).toBe('not_found')
      expect(outcome(await run.gate([step]))).toBe('allow')
    })

    test('it runs from the arrival of the request, so a body that trickles is denied', async () => {
      const { gateway, project, run } = await world()
      const headers = { authorization: `Bearer ${ADMIN_KEY}`, 'content-length': 100 }
      const request = httpRequest(`${gateway.url}${project.path}/runs/${run.id}/gate`, { method: 'POST', headers })
      request.write('{"uses":')
      const [response] = await once(request, 'response')
      expect(await json(response)).toMatchObject({
        status: 503,
        decision: { reasons: [{ code: 'deadline_exceeded' }] },
      })
      request.destroy()
    })
  },
  { deadlineMs: DEADLINE_MS },
)

describe.each(stores)('a module provider that blocks the event loop, on %s', (store) => {
  test('its good answer comes too late', async () => {
    const provider = `let calls = 0
      export default { async recheck({ sources }) {
        if (++calls === 2) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ${DEADLINE_MS + 50})
        return { sources: sources.map(({ id }) => ({ id, status: 'ok', text: 'same' })) }
      } }`
    const dir = scratchDir({ 'slow.mjs': provider })
    const gateway = await spawnGateway({
      store,
      dir,
      deadlineMs: DEADLINE_MS,
      providers: { wiki: { type: 'module', path: './slow.mjs' } },
    })
    const run = await (await newProject(gateway)).newRun()
    const step = await run.step('draft', ['a'])
    expect(String(outcome(await run.gate([step])))).toContain('deadline_exceeded')
    expect(outcome(await run.gate([step]))).toBe('allow')
  })
})
