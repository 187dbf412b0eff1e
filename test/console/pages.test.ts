import { beforeAll, describe, expect, test, vi } from 'vitest'
import { sha256, source, success } from '../support/project.js'
import { stores } from '../support/scratch.js'
import { signIn, staleDraft, startWorld } from './support.js'

/** What in a query's plan reads or sorts all of a table. */
async function scansOf(store: any, sql: string, parameters: any[] = []): Promise<string[]> {
  if (store.dialect === 'sqlite') {
    const plan = await store.reader.query(`explain query plan ${sql}`, parameters)
    const tables = await store.reader.query("select name from sqlite_master where type = 'table'")
    const isScan = (line: string) => tables.some(({ name }) => name === /^SCAN (\w+)/.exec(line)?.[1])
    const isSort = (line: string) => sql.includes('order by') && line.includes('TEMP B-TREE')
    return plan.map(({ detail }) => detail).filter((line) => isScan(line) || isSort(line))
  }
  // Prepared, since that is the plan which the store runs.
  const [row] = await store.transaction([], async (tx) => {
    const name = `plan_${sha256(sql).slice(0, 20)}`
    await tx.query(`prepare ${name} as ${sql}`)
    return tx.query(
      `explain (format json) execute ${name}${parameters.length > 0 ? `(${parameters.map(() => 'null')})` : ''}`,
    )
  })
  const nodes = [(Object.values(row)[0] as any)[0].Plan]
  for (const node of nodes) nodes.push(...(node.Plans ?? []))
  const walksAll = (node: any) => !node['Index Cond'] || /^(decisions|runs|steps)_pkey/.test(node['Index Name'])
  const isScan = (node: any) => /Seq Scan|Sort/.test(node['Node Type']) || (node['Index Name'] && walksAll(node))
  return nodes.filter(isScan).map((node) => `${node['Node Type']} ${node['Index Name'] ?? node['Relation Name']}`)
}

describe.each(stores)('on %s', (store) => {
  let world: Awaited<ReturnType<typeof startWorld>>
  let get: Awaited<ReturnType<typeof signIn>>['get']

  beforeAll(async () => {
    world = await startWorld({ store })
    ;({ get } = await signIn(world.gateway.url))
  })

  test('an empty project says what to do', async () => {
    const path = '/console/projects/default'
    expect((await get('/console')).to).toBe(path)
    expect((await get(path)).text).toMatch(/No decisions yet Make a key.* wiki not asked yet/)
    expect((await get(`${path}/runs`)).text).toContain('client.run({ actor })')
    expect((await get(`${path}/revocations`)).text).toContain('To revoke a source')
  })

  test('the overview counts verdicts, reasons, sources and outages', async () => {
    const project = await world.project()
    const { path, run, order } = await staleDraft(project)
    project.shelf.put('b', { status: 'unavailable' })
    await run.gate([order])
    const { text } = await get(path)
    expect(text).toContain('Allowed 3 60.0% Denied 2 40.0%')
    expect(text).toMatch(
      /In 2 decisions that found a fault provider_unavailable 1 source_changed 1 Sources most at fault In 2 decisions that found a fault wiki\/a 1 Prov/,
    )
    expect(text).toMatch(/wiki failing 1 /)
    project.shelf.put('b', 'second page')
    await run.gate([order])
    expect((await get(path)).text).toContain('wiki failed lately 1 ')
  })

  test('observe mode shows what would have been denied', async () => {
    const project = await world.project()
    await project.put({ mode: 'observe' })
    const { path, decision } = await staleDraft(project)
    expect((await get(path)).text).toMatch(
      /would have denied 1 more of these 4 requests.* Would deny wiki\/a has changed/,
    )
    expect((await get(`${path}/decisions/${decision.id}`)).text).toContain('so the request went through')
  })

  test('a source lists what depends on it, through "all" and through other runs', async () => {
    const project = await world.project()
    const [first, second] = [await project.newRun(), await project.newRun('bob')]
    await first.step('before', ['b'])
    await first.step('reads', ['a'])
    const chat = await first.step('chats', [], 'all')
    await first.step('apart')
    await second.step('recalls', [], [chat])
    await second.step('goes-on', [], 'all')
    const { text } = await get(`/console/projects/${project.id}/source?provider=wiki&id=a`)
    expect(text).toContain('In the lineage of 4 steps, in 2 runs, for 2 actors.')
    expect(text).toMatch(/bob running recallsgoes-on .* alice running readschats $/)
  })

  test('a list is paged, and a window that is bounded says so', async () => {
    const project = await world.project()
    const run = await project.newRun()
    for (let round = 0; round < 105; round++) await Promise.all(Array.from({ length: 10 }, () => run.gate([])))
    const path = `/console/projects/${project.id}`
    expect((await get(`${path}?last=1000`)).text).toContain('The newest 1,000 decisions; older ones are not counted')
    expect((await get(path)).text).toMatch(/All decisions so far.* Allowed 1,050 /)
    const seen: string[] = []
    for (let page: string | undefined = `${path}/decisions`; page; ) {
      const { html } = await get(page)
      seen.push(...html.match(/dec_\w+/g)!)
      page = /href="([^"]+)">Older/.exec(html)?.[1]
    }
    expect([seen.length, new Set(seen).size]).toEqual([1050, 1050])
  })

  test('a run too long to draw still shows its fault and its gate, and says that it is cut', async () => {
    const project = await world.project()
    const run = await project.newRun()
    await run.step('reads', ['a'])
    for (let round = 0; round < 105; round++) await Promise.all(Array.from({ length: 10 }, () => run.start('waits')))
    project.shelf.put('a', 'edited')
    await run.tryStart('next', 'all')
    const { text } = await get(`/console/projects/${project.id}/runs/${run.id}`)
    expect(text).toContain('Shown are 300 steps')
    expect(text).toMatch(/reads redo wiki\/a .* Start next Denied/)
  })

  test('no page has a query that scans a table', async () => {
    const project = await world.project()
    const { path, run, draft, decision } = await staleDraft(project)
    await run.gate('all')
    success(await project.post('/revocations', { source: source('c') }))
    const session = await signIn(world.gateway.url, (await world.newKey({ role: 'viewer' })).key)
    const { store } = world.gateway.services.runtime
    // Postgres rightly sorts a table of a few rows.
    await store.transaction([], async (tx) => {
      const row = { project: project.id, actor: 'bob', origin: 'user', status: 'ended', labels: '{}' }
      const counts = { stepCount: 0, discardCount: 0, createdAt: 0 }
      await tx.insert(
        'runs',
        Array.from({ length: 2000 }, (_, n) => ({ uid: `r${n}`, id: `r${n}`, ...row, ...counts })),
      )
      if (store.dialect === 'postgres') await tx.query('analyze runs')
    })
    const spy = vi.spyOn(store.reader, 'query')
    const lists = [
      '',
      '/runs',
      '/decisions',
      '/decisions?show=denials',
      `/decisions?run=${run.id}`,
      '/revocations',
      '/sources',
      '/incidents?until=2999-01-01T00:00:00Z',
      '/incidents',
      '/actor?name=bob',
    ]
    const records = [`/runs/${run.id}`, `/steps/${draft}`, `/decisions/${decision.id}`, '/source?provider=wiki&id=a']
    for (const page of [...lists, ...records, '/find?q=x']) expect((await session.get(path + page)).status).toBe(200)
    await session.get('/console')
    // The sealer works in the background on the same connection.
    const queries = new Map(spy.mock.calls.filter(([sql]) => !/ledger_|erasures/.test(sql)) as [string, any[]][])
    spy.mockRestore()
    expect(queries.size).toBeGreaterThan(20)
    for (const [sql, parameters] of queries)
      expect.soft([sql, await scansOf(store, sql, parameters)]).toEqual([sql, []])
    expect(await scansOf(store, 'select count(*) from decisions where duration_ms > 5')).not.toEqual([])
  })
})
