import { beforeAll, expect, test } from 'vitest'
import { reasonCodes } from '../../../src/protocol/reasons.js'
import { staleDraft, startWorld } from '../../console/support.js'

let world: Awaited<ReturnType<typeof startWorld>>
const scrape = (key?: string | null) => world.gateway.call('GET', '/metrics', undefined, { key })

beforeAll(async () => {
  world = await startWorld()
})

test('metrics need a key, count what happened, and name no actor or source', async () => {
  const project = await world.project({ a: 'one', b: 'two', 'secret-plan.md': 'three' })
  await staleDraft(project)
  await (await project.newRun('secret-agent')).step('secret-step', ['secret-plan.md'])
  expect((await scrape(null)).status).toBe(401)
  const { text, headers } = await scrape()
  expect(headers.get('content-type')).toContain('text/plain; version=0.0.4')
  expect(text.split('\n')).toEqual(
    expect.arrayContaining([
      `source_recheck_decisions_total{project="${project.id}",verdict="allow",consumer="prompt"} 4`,
      `source_recheck_decisions_total{project="${project.id}",verdict="deny",consumer="prompt"} 1`,
      `source_recheck_reasons_total{project="${project.id}",code="source_changed"} 1`,
      `source_recheck_decision_duration_seconds_count{project="${project.id}"} 5`,
      'source_recheck_provider_requests_total{provider="wiki",outcome="ok"} 5',
      'source_recheck_deadline_seconds 3',
    ]),
  )
  expect(text).toContain('nodejs_eventloop_lag_seconds')
  expect(text).not.toMatch(/secret|alice/)
})

test('every series is there at 0 before the first decision', async () => {
  const project = await world.project()
  const seriesOf = ({ text }) => text.match(/^source_recheck_\S+/gm).sort()
  const before = await scrape()
  for (const id of [project.id, '_other'])
    for (const code of reasonCodes) expect(before.text).toContain(`reasons_total{project="${id}",code="${code}"} 0`)
  await staleDraft(project)
  project.shelf.intercept = () => 'nonsense'
  const run = await project.newRun()
  expect((await run.read(await run.start('draft'), 'a')).status).toBe(503)
  const after = await scrape()
  expect(after.text).toContain('provider_requests_total{provider="wiki",outcome="provider_invalid"} 1')
  expect(seriesOf(after)).toEqual(seriesOf(before))
})

test('a limited key sees its own series as they are, and nothing else', async () => {
  const [own, other] = [await world.project(), await world.project()]
  await Promise.all([staleDraft(own), staleDraft(other)])
  const { key } = await world.newKey({ role: 'viewer', projects: [own.id] })
  const series = ({ text }) => text.split('\n').filter((line) => /^\w/.test(line))
  const expected = series(await scrape()).filter((line) => line.includes(own.id))
  expect(expected.length).toBeGreaterThan(10)
  expect(series(await scrape(key)).sort()).toEqual(expected.sort())
  const unused = await world.newKey({ role: 'viewer', projects: ['unused'] })
  expect(series(await scrape(unused.key))).toEqual([])
})

test('the project label is bounded, and a made-up project gets none', async () => {
  const decision: any = {
    verdict: 'deny',
    consumer: 'prompt',
    checkedSources: 0,
    durationMs: 1,
    reasons: [{ code: 'overloaded' }],
  }
  const { events } = world.gateway.services
  events.emit('decision', { project: 'made-up', decision: { ...decision, id: null } })
  for (let n = 0; n < 300; n++) events.emit('decision', { project: `p${n}`, decision: { ...decision, id: 'dec' } })
  const { text } = await scrape()
  expect(text).not.toContain('made-up')
  expect(text).toContain('source_recheck_unrecorded_denials_total{project="_other"} 1')
  expect(new Set(text.match(/project="[^"]+"/g)).size).toBe(101)
})
