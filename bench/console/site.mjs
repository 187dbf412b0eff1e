// A gateway with one real run of 200 steps and its denial, buried under many later decisions.
import { openStore } from '../../dist/src/store/open.js'
import { newRun, sourceIds } from '../support/work.mjs'

const ROWS_AT_ONCE = 20_000
/** Enough to fill the incidents page in a store of either size. */
const NEWEST_DENIALS = 5100

/** Copies of the real denial and of an allow. They have no ledger entries, which no page reads. */
const copies = (first, last, isDenial) => `
  with recursive numbers(n) as (select ${first} union all select n + 1 from numbers where n < ${last})
  insert into decisions (id, project, run, run_id, action, verdict, consumer, checked_sources, duration_ms, details, created_at)
  select 'dec_z' || (10000000 + n), project, 'other' || (n / 100), 'other' || (n / 100), action,
    case when ${isDenial} then 'deny' else 'allow' end, consumer, checked_sources, n % 40,
    case when ${isDenial} then details else '{"drop":[],"reasons":[],"redo":[],"uses":[]}' end, created_at + n * 10
  from numbers cross join (select * from decisions where project = 'default' and verdict <> 'allow' order by seq limit 1) as denial`

async function bury(database, count) {
  const store = await openStore(database)
  const isDenial = `n % 50 = 0 or n > ${count - NEWEST_DENIALS}`
  for (let done = 0; done < count; done += ROWS_AT_ONCE)
    await store.transaction([], (tx) => tx.query(copies(done + 1, Math.min(count, done + ROWS_AT_ONCE), isDenial)))
  await store.close()
}

async function signIn({ url, key }) {
  const form = { method: 'POST', body: new URLSearchParams({ key }), headers: { origin: url }, redirect: 'manual' }
  return (await fetch(`${url}/console/sign-in`, form)).headers.get('set-cookie').split(';')[0]
}

export async function prepare(rig, store, provider, decisions) {
  const database = await rig.database(store)
  const gateway = await rig.gateway(database, { wiki: provider.url })
  const run = await newRun(gateway)
  const [source] = sourceIds(1, 100)
  const steps = [await run.step([source])]
  while (steps.length < 200) steps.push(await run.step([], steps.slice(-1)))
  const uses = [{ step: steps.at(-1), outputSha256: 'f'.repeat(64) }]
  const { decision } = JSON.parse((await gateway.send(`${run.path}/gate`, JSON.stringify({ uses }))).text)
  await bury(database, decisions - steps.length - 1)

  const headers = { cookie: await signIn(gateway) }
  const get = (path) => async () => {
    const response = await fetch(gateway.url + path, { headers, redirect: 'manual' })
    await response.arrayBuffer()
    if (response.status !== 200) throw new Error(`${path}: ${response.status}`)
  }
  const paths = {
    overview: '',
    incidents: '/incidents',
    decisions: '/decisions',
    denials: '/decisions?show=denials',
    'oldest decisions': '/decisions?before=100',
    decision: `/decisions/${decision.id}`,
    runs: '/runs',
    sources: '/sources',
    actor: '/actor?name=alice',
    'run of 200 steps': `/runs/${decision.run}`,
    step: `/steps/${steps.at(-1)}`,
    source: `/source?${new URLSearchParams({ provider: 'wiki', id: source })}`,
  }
  const pages = Object.entries(paths).map(([name, path]) => [name, get(`/console/projects/default${path}`)])
  return { pages: Object.fromEntries(pages), ping: get('/healthz') }
}
