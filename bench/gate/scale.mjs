import { interleave, latencyMs, report } from '../support/measure.mjs'
import { copyRun, seedChain, withStore } from '../support/seed.mjs'
import { gateOver, newRun, sourceIds } from '../support/work.mjs'

/** Each step reads a source of its own, so the longer chain is at the limit of sources too. */
export async function length(rig, store) {
  const database = await rig.database(store)
  const lengths = [10_000, 1000]
  const runs = []
  for (const steps of lengths) runs.push(await withStore(database, (open) => seedChain(open, sourceIds(steps, 256))))
  const gateway = await rig.gateway(database, { wiki: (await rig.start('provider')).url })
  const [long, short] = runs.map((run, index) => gateOver(gateway, run, [{ step: run.last }], lengths[index]))
  const result = await interleave(latencyMs(long, 3), latencyMs(short, 15))
  report(`One gate over 10,000 steps on ${store}, against one over 1,000`, 'ms', result, { must: 12, goal: 10 })
}

export async function size(rig, store) {
  const [full, empty] = [await rig.database(store), await rig.database(store)]
  await withStore(full, async (open) => copyRun(open, (await seedChain(open, sourceIds(2000, 256))).uid, 499))
  const provider = await rig.start('provider')
  const ids = sourceIds(10, 4096)
  const gates = []
  for (const database of [full, empty]) {
    const gateway = await rig.gateway(database, { wiki: provider.url })
    const run = await newRun(gateway)
    gates.push(latencyMs(gateOver(gateway, run, [{ step: await run.step(ids) }], ids.length), 400))
  }
  report(`One gate in a ${store} store of 1,000,000 steps, against an empty one`, 'ms', await interleave(...gates), {
    must: 1.3,
    goal: 1.05,
  })
}
