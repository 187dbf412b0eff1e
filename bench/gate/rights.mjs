import { interleave, latencyMs, report } from '../support/measure.mjs'
import { gateOver, newRun, sourceIds } from '../support/work.mjs'

const AWAY_MS = 20
const AUDIENCE = Array.from({ length: 10 }, (_, index) => `member-${index}`)

/** The provider and the policy server are asked once for the actor and once for each member: 22 requests against 1. */
async function rightsOf(rig, title, database) {
  const ids = sourceIds(10, 4096, { delayMs: AWAY_MS })
  const { url } = await rig.start('provider')
  const guarded = { type: 'http', url, access: { type: 'authzen', url: (await rig.start('provider')).url } }
  const gateway = await rig.gateway(database, { plain: url, guarded })
  const run = await newRun(gateway)
  const gates = [
    gateOver(gateway, run, [{ step: await run.step(ids, [], 'guarded') }], ids.length, AUDIENCE),
    gateOver(gateway, run, [{ step: await run.step(ids, [], 'plain') }], ids.length),
  ]
  for (const gate of gates) for (let burst = 0; burst < 30; burst++) await Promise.all(Array.from({ length: 10 }, gate))
  const result = await interleave(...gates.map((gate) => latencyMs(gate, 11)))
  report(`One gate with AuthZEN and an audience of 10 ${title}, against one without`, 'ms', result, {
    must: 1.3,
    goal: 1.1,
  })
}

export async function rights(rig, store) {
  await rightsOf(rig, `on ${store}`, await rig.database(store))
  if (store !== 'postgres') return
  await rightsOf(rig, `with Postgres ${AWAY_MS} ms away too`, (await rig.relay(await rig.database(store), AWAY_MS)).url)
}
