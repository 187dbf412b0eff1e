// What is measured against release 0.1.0, which is built from this repository's history and runs beside today's code.
import { pathToFileURL } from 'node:url'
import { interleave, latencyMs, median, report } from '../support/measure.mjs'
import { gateOver, newRun, sourceIds } from '../support/work.mjs'

const AWAY_MS = 2

export async function long(rig, store) {
  const wiki = (await rig.start('provider')).url
  const gates = []
  for (const root of [rig.today, rig.firstRelease()]) {
    const database = await rig.database(store)
    // Each release fills a store of its own format.
    const { seedChain, withStore } = await import(pathToFileURL(`${root}/bench/support/seed.mjs`))
    const run = await withStore(database, (open) => seedChain(open, sourceIds(10_000, 256)))
    gates.push(latencyMs(gateOver(await rig.gateway(database, { wiki }, root), run, [{ step: run.last }], 10_000), 3))
  }
  report(`One gate over 10,000 steps on ${store}, against 0.1.0`, 'ms', await interleave(...gates), {
    must: 0.5,
    goal: 0.25,
  })
}

/** Each release's own client runs a step with one read and one model call, and is given its own gateway. */
export async function step(rig, store) {
  if (store !== 'postgres') return
  const wiki = (await rig.start('provider')).url
  const [id] = sourceIds(1, 4096)
  const steps = []
  for (const root of [rig.today, rig.firstRelease()]) {
    const database = await rig.relay(await rig.database(store), AWAY_MS)
    const gateway = await rig.gateway(database.url, { wiki }, root)
    const { connect } = await import(pathToFileURL(`${root}/dist/src/client/index.js`))
    const run = await connect({ url: (await rig.relay(gateway.url, AWAY_MS)).url, key: gateway.key }).run({
      actor: 'alice',
    })
    const body = async (open) => open.call({ prompt: (await open.read({ provider: 'wiki', id })).text }, () => 'answer')
    steps.push(latencyMs(() => run.step('step', { uses: [] }, body), 20))
  }
  const title = `A client's whole step, with the gateway and Postgres each ${AWAY_MS} ms away, against 0.1.0`
  report(title, 'ms', await interleave(...steps), { must: 0.5, goal: 0.3 })
}

export async function trips(rig, store) {
  if (store !== 'postgres') return
  const wiki = (await rig.start('provider')).url
  const medians = []
  for (const root of [rig.today, rig.firstRelease()]) {
    const database = await rig.relay(await rig.database(store), AWAY_MS)
    const gateway = await rig.gateway(database.url, { wiki }, root)
    const run = await newRun(gateway)
    const [first, second] = sourceIds(2, 256)
    const gate = gateOver(gateway, run, [{ step: await run.step([second], [await run.step([first])]) }], 2)
    const counts = []
    while (counts.length < 100) {
      database.roundTrips = 0
      await gate()
      counts.push(database.roundTrips)
    }
    medians.push(median(counts))
  }
  console.log(
    `Round trips to Postgres in one gate over two steps\n  ${medians[0]}, against ${medians[1]} in 0.1.0; must 4, goal 3`,
  )
}
