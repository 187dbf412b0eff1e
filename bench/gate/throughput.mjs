import { interleave, perSecond, report } from '../support/measure.mjs'
import { gateOver, newRun, sourceIds } from '../support/work.mjs'

const CLIENTS = 32
const ROUND_MS = 2000
const TARGETS = { sqlite: { must: 0.55, goal: 0.85 }, postgres: { must: 0.5, goal: 0.7 } }

export async function throughput(rig, store) {
  const ids = sourceIds(10, 4096)
  const provider = await rig.start('provider')
  const bare = await rig.start('bare', provider.url, ...ids)
  const gateway = await rig.gateway(await rig.database(store), { wiki: provider.url })
  const clients = { gateway: [], bare: [] }
  for (let count = 0; count < CLIENTS; count++) {
    const run = await newRun(gateway)
    const uses = [{ step: await run.step(ids) }]
    clients.gateway.push(gateOver(gateway, run, uses, ids.length))
    clients.bare.push(gateOver(bare, run, uses, ids.length))
  }
  const result = await interleave(perSecond(clients.gateway, ROUND_MS), perSecond(clients.bare, ROUND_MS))
  report(`Gates a second on ${store}, against a bare handler`, 'a second', result, {
    ...TARGETS[store],
    isHigherBetter: true,
  })
}
