// Rolling out, on SQLite and on Postgres. There, pages and gates go to different replicas.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { beforeAll, describe, expect, test } from 'vitest'
import { incidentReportSchema } from '../../src/protocol/incidents.js'
import { keyOf } from '../ledger/support.js'
import { browserTest, openPage } from '../support/browser.js'
import { ADMIN_KEY, runCommand } from '../support/gateway.js'
import { outcome, sha256, source, success } from '../support/project.js'
import { stores } from '../support/scratch.js'
import { auditOf } from '../validation/audit.js'
import { signIn, startReplicas } from './support.js'

describe.each(stores)('on %s', (store) => {
  let world: Awaited<ReturnType<typeof startReplicas>>
  let url: string

  beforeAll(async () => {
    world = await startReplicas(store)
    url = world.url
  })

  /** One edit of a, which two people's gates meet six times, and Bob's lost right to b, which a filter meets. */
  async function observed() {
    const project = await world.project()
    await project.put({ mode: 'observe' })
    const [alice, bob] = [await project.newRun('alice'), await project.newRun('bob')]
    const policy = await alice.step('policy', ['a'])
    const draft = await alice.step('draft', [], [policy])
    const [summary, note] = [await bob.step('summary', ['a']), await bob.step('note', ['b'])]
    const [reply, apart] = [await bob.step('reply', [], [note]), await bob.step('apart', ['c'])]
    project.shelf.put('a', 'edited')
    project.shelf.put('b', { text: 'second page', only: ['alice'] })
    for (let times = 0; times < 5; times++) expect(outcome(await alice.gate([draft]))).toBe('would_deny')
    await bob.gate([summary])
    const { decision: filtered } = success(await bob.filter([note, reply, apart]))
    const report = async (query = '') => success(await project.get(`/incidents${query}`))
    return { project, alice, bob, policy, draft, summary, note, reply, filtered, report }
  }

  test('one edit and one lost right are two incidents, however often they are met', async () => {
    const { alice, bob, policy, draft, summary, note, reply, filtered, report } = await observed()
    const { total, incidents, byReason, byProvider, complete } = await report()
    expect(incidents).toMatchObject([
      {
        reason: 'source_changed',
        source: source('a'),
        version: sha256('first page'),
        denied: 0,
        wouldDeny: 6,
        filtered: 0,
        outputs: { count: 3, newest: [summary, policy, draft] },
        runs: { count: 2, newest: [bob.id, alice.id] },
        actors: { count: 2, newest: ['bob', 'alice'] },
      },
      {
        reason: 'source_forbidden',
        source: source('b'),
        actor: 'bob',
        filtered: 1,
        decision: filtered.id,
        outputs: { newest: [note, reply] },
      },
    ])
    expect([complete, total]).toMatchObject([true, { incidents: 2, wouldDeny: 6, filtered: 1, outputs: { count: 5 } }])
    expect(byReason.map(({ reason, outputs }) => [reason, outputs.count]).sort()).toEqual([
      ['source_changed', 3],
      ['source_forbidden', 2],
    ])
    expect(byProvider).toMatchObject([{ provider: 'wiki', incidents: 2 }])
    expect((await report('?reason=source_forbidden')).total).toMatchObject({ incidents: 1, wouldDeny: 0 })
    expect((await report('?provider=other')).incidents).toEqual([])
  })

  test('a second edit is another incident, and a decision that meets both counts once', async () => {
    const { project, alice, draft, report } = await observed()
    const newer = await alice.step('newer', ['a'])
    const mixed = await alice.start('mixed', [newer, draft])
    await alice.finish(mixed)
    project.shelf.put('a', 'edited again')
    await alice.gate([mixed])
    const { incidents, total } = await report('?reason=source_changed')
    expect(incidents.map(({ version, wouldDeny, outputs }) => [version, wouldDeny, outputs.count])).toEqual([
      [sha256('first page'), 8, 3],
      [sha256('edited'), 1, 1],
    ])
    expect(total).toMatchObject({ incidents: 2, wouldDeny: 8, outputs: { count: 5 } })
  })

  test("a member's lost right is theirs, an outage is its provider's, and a refused read or an admitted change is none", async () => {
    const project = await world.project()
    const run = await project.newRun('alice')
    const [first, second] = [await run.step('first', ['a', 'b']), await run.step('second', ['c'])]
    project.shelf.put('a', { text: 'first page', only: ['alice'] })
    await run.gate([first], { audience: ['carol'] })
    await run.read(await run.start('reads'), 'absent')
    project.shelf.put('c', 'edited')
    await run.filter([second, 'nobody'], { onChange: 'reread' })
    const unknown = await project.newRun('dave')
    await unknown.attempt(
      await unknown.start('x'),
      ['a', 'b'].map((id) => ({
        provider: 'gone',
        id,
        revision: 'r',
        sourceHash: sha256(''),
        inputSha256: sha256(''),
      })),
    )
    const { incidents } = success(await project.get('/incidents'))
    expect(
      incidents.map(({ reason, provider, source, actor }) => [reason, provider, source?.id, actor]).sort(),
    ).toEqual([
      ['provenance_unknown', undefined, undefined, undefined],
      ['provider_unknown', 'gone', undefined, undefined],
      ['source_forbidden', 'wiki', 'a', 'carol'],
    ])
    for (const actor of ['carol', 'dave']) success(await project.post('/erase', { actor }))
    expect((await project.get('/incidents')).text).not.toMatch(/carol|dave/)
  })

  test('the period and the bound hold, and a bad one is refused', async () => {
    const { project, alice, draft, filtered, report } = await observed()
    await sleep(5)
    const { createdAt } = success(await alice.gate([draft])).decision
    expect((await report(`?until=${filtered.createdAt}`)).total).toMatchObject({ wouldDeny: 6, filtered: 1 })
    expect((await report(`?since=${createdAt}`)).total).toMatchObject({ wouldDeny: 1, filtered: 0 })
    expect((await report('?until=2001-01-01T00:00:00Z')).incidents).toEqual([])
    expect(await report('?maxDecisions=2')).toMatchObject({ complete: false, total: { wouldDeny: 1, filtered: 1 } })
    expect((await report('?maxDecisions=8')).complete).toBe(true)
    for (const query of ['since=yesterday', 'since=2999-01-01T00:00:00Z', 'reason=none', 'maxDecisions=0'])
      expect(outcome(await project.get(`/incidents?${query}`)), query).toBe('invalid_request')
  })

  test('the earliest and the latest times give a valid report and page', async () => {
    const { project, report } = await observed()
    const admin = await signIn(url)
    const [earliest, latest] = ['0000-01-01T00:00:00%2B14:00', '9999-12-31T23:59:59-14:00']
    expect(incidentReportSchema.parse(await report(`?since=${earliest}&until=${latest}`)).total.incidents).toBe(2)
    for (const until of [earliest, '1969-01-01T00:00:00Z', latest]) {
      expect(incidentReportSchema.parse(await report(`?until=${until}`)).incidents).toEqual([])
      const { text } = await admin.get(`/console/projects/${project.id}/incidents?until=${until}`)
      expect(text).toMatch(/From \d{4}-\S+ \S+ UTC to \d{4}-\S+ \S+ UTC/)
    }
  })

  test('a long filter that is repeated counts each time, and is an allow wherever it is read', async () => {
    const { project, bob, note, report } = await observed()
    const uses = [note, ...Array.from({ length: 12 }, (_, index) => `unknown-${index}`)]
    for (let times = 0; times < 3; times++) success(await bob.filter(uses))
    expect((await report('?reason=source_forbidden')).incidents).toMatchObject([{ filtered: 4, actor: 'bob' }])
    const last = success(await project.get('/decisions')).decisions.at(-1)
    expect(last).toMatchObject({ verdict: 'allow', dropped: uses })
    const flags = ['--project', project.id, '--config', world.gateway.config, '--json']
    const explained = await runCommand('source-recheck', ['explain', last.id, ...flags])
    expect(explained.stdout).toContain('"verdict":"allow"')
    expect(explained.stdout).not.toContain('"filtered"')
    success(await project.post('/erase', { actor: 'bob' }))
    expect((await report()).total).toMatchObject({ filtered: 0, actors: { newest: ['alice'] } })
    expect((await auditOf(world.gateway)).findings).toEqual([])
  })

  test("a key reaches only its projects' incidents, and a name stays text", async () => {
    const name = '<i>\u001b[2J\u202e'
    const project = await world.project({ [name]: 'first' })
    const run = await project.newRun('<b>\u202eeve')
    const step = await run.step('reads', [name])
    project.shelf.put(name, { text: 'first', only: [] })
    await run.gate([step])
    const page = `/console/projects/${project.id}/incidents`
    const { html } = await (await signIn(url)).get(page)
    const flags = ['incidents', '--project', project.id, '--config', world.gateway.config]
    const { stdout } = await runCommand('source-recheck', flags)
    for (const shown of [html, stdout]) {
      expect(shown).toContain('may not read')
      for (const character of ['\u001b', '\u202e']) expect(shown).not.toContain(character)
    }
    expect(html).not.toMatch(/<[ib]>/)
    const { key } = await world.newKey({ role: 'admin', projects: ['other'] })
    const stranger = await signIn(url, key)
    expect((await stranger.get(page)).status).toBe(404)
    expect((await stranger.post(`/console/projects/${project.id}/enforce?mode=observe`)).status).toBe(404)
    const headers = { authorization: `Bearer ${key}` }
    expect((await fetch(`${url}/v1/projects/${project.id}/incidents`, { headers })).status).toBe(404)
  })

  test('the command reports the same, and what a filter dropped is in the decision, the metrics and the proof', async () => {
    const { project, note, reply, filtered, report } = await observed()
    const { gateway } = world
    const command = (...args) =>
      runCommand('source-recheck', ['incidents', '--project', project.id, '--config', gateway.config, ...args])
    const [text, json, bad] = await Promise.all([
      command('--since', '2h'),
      command('--json'),
      command('--since', 'soon'),
    ])
    expect(text.stdout).toContain(
      '2 incidents hit 5 outputs, 2 runs and 2 people. Requests: 6 would be denied, 1 filtered.',
    )
    expect(text.stdout).toContain('bob may not read wiki/b.')
    expect(JSON.parse(json.stdout).incidents).toEqual((await report()).incidents)
    expect([bad.status, bad.stderr]).toEqual([2, expect.stringContaining('--since must be a time')])

    const stored = success(await project.get(`/decisions/${filtered.id}`)).decision
    for (const decision of [filtered, stored])
      expect(decision).toMatchObject({ verdict: 'allow', dropped: [note, reply] })
    expect((await gateway.call('GET', '/metrics')).text).toContain(`dropped_outputs_total{project="${project.id}"} 2`)
    const file = join(gateway.dir, 'bundle.json')
    writeFileSync(file, (await project.get(`/steps/${note}/proof`)).text)
    const verified = await runCommand('source-recheck', ['verify', file, '--key', await keyOf(project)])
    expect(verified.stdout).toContain(`dropped: ${note}, ${reply}`)
    expect((await auditOf(gateway)).findings).toEqual([])
  })

  browserTest('an admin sees the incidents, enforces one reason, then all, and a viewer can do neither', async () => {
    const { project, alice, bob, draft, note, reply } = await observed()
    const { page, complaints } = await openPage()
    const press = (name: string) => Promise.all([page.waitForEvent('load'), page.getByRole('button', { name }).click()])
    const verdicts = async () => [outcome(await bob.gate([note])), outcome(await alice.gate([draft]))]
    await page.goto(`${url}/console/projects/${project.id}`)
    await page.getByLabel('API key').fill(ADMIN_KEY)
    await press('Sign in')
    expect(await page.locator('.notice').innerText()).toContain('1 filter found stale outputs')
    await page.getByText('see the incidents').click()
    await page.getByText('2 incidents hit 5 outputs, 2 runs and 2 people').waitFor()
    await page.getByText('bob may not read wiki/b.').click()
    await page.locator('.card', { hasText: 'Stale outputs' }).getByRole('link', { name: reply }).waitFor()
    expect(await page.locator('main').innerText()).toMatch(/^Filtered.*A filter found 2 outputs stale/s)
    expect(await page.locator('main').innerText()).not.toMatch(/Nothing to do|past the denial/)
    await page.goBack()

    const row = page.locator('tr', { hasText: 'source_forbidden' }).first()
    await row.getByText('Enforce…').click()
    await press('Enforce source_forbidden')
    expect(await verdicts()).toEqual([['source_forbidden b'], 'would_deny'])
    await row.getByText('Observe…').click()
    await press('Observe source_forbidden')
    expect(await verdicts()).toEqual(['would_deny', 'would_deny'])
    await page.getByText('Enforce every reason').click()
    await press('Enforce them all')
    expect(await verdicts()).toEqual([['source_forbidden b'], ['source_changed a']])
    expect(complaints).toEqual([])

    const viewer = await signIn(url, (await world.newKey({ role: 'viewer' })).key)
    const home = `/console/projects/${project.id}`
    expect((await viewer.get(`${home}/incidents`)).html).not.toContain('/enforce')
    expect((await viewer.post(`${home}/enforce?mode=observe`)).status).toBe(403)
  })

  test('two admins who enforce different reasons at once both succeed', async () => {
    const project = await world.project()
    const admins = [await signIn(url), await signIn(world.gateway.url)]
    const reasons = ['source_changed', 'source_forbidden']
    await Promise.all(
      reasons.map((reason, index) =>
        admins[index].post(`/console/projects/${project.id}/enforce?mode=enforce&reason=${reason}`),
      ),
    )
    expect(success(await project.get('')).project.enforce).toEqual(reasons)
  })
})
