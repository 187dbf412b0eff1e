// Tests for mutants that no other test catches every time.
import postgres from 'postgres'
import { expect, onTestFinished, test } from 'vitest'
import { Deadline } from '../../../src/runtime/deadline.js'
import { startGateway } from '../../support/gateway.js'
import { newProject, outcome, source } from '../../support/project.js'
import { queryPostgres } from '../../support/scratch.js'
import { startWiki } from '../../support/wiki.js'

test('a deadline has passed although its timer has had no turn', () => {
  const deadline = new Deadline(20, new AbortController().signal, () => {})
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 30)
  expect([deadline.signal.aborted, deadline.passed]).toEqual([false, true])
  deadline.close()
})

test('a revocation is not acknowledged before an allow that has passed its last check is committed', async () => {
  const wiki = await startWiki()
  const providers = { wiki: wiki.entry }
  const first = await startGateway({ store: 'postgres', providers })
  const { dir, database } = first
  const second = await startGateway({ providers, dir, database })
  const project = await newProject(first, wiki)
  const run = await project.newRun()
  const step = await run.step('draft', ['a'])
  const WAITING = "select from pg_stat_activity where datname = current_database() and wait_event_type = 'Lock'"
  const waiting = async () => (await queryPostgres(database, WAITING)).length

  // This stops the gate at its insert, and is nothing to a revocation.
  const sql = postgres(database, { max: 1 })
  onTestFinished(() => sql.end())
  await sql.unsafe('begin; lock table decisions in exclusive mode')
  const gate = run.gate([step])
  await expect.poll(waiting, { timeout: 10_000 }).toBeGreaterThan(0)
  let isAnswered = false
  const revocation = second.call('POST', `${project.path}/revocations`, { source: source('a') }).finally(() => {
    isAnswered = true
  })
  await expect.poll(async () => isAnswered || (await waiting()) > 1, { timeout: 10_000 }).toBe(true)
  expect(isAnswered).toBe(false)
  await sql.end()
  expect([outcome(await gate), outcome(await revocation)]).toEqual(['allow', 'ok'])
  expect(outcome(await run.gate([step]))).toEqual(['source_revoked a'])
})
