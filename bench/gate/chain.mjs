import { interleave, latencyMs, report } from '../support/measure.mjs'
import { gateOver, newRun, sourceIds } from '../support/work.mjs'

const STEPS = 50

/** Each step reads a source of its own. The round trip asks for the same 50, and parses the reply. */
async function chainOf(rig, store, bytes) {
  const ids = sourceIds(STEPS, bytes, { delayMs: 20 })
  const provider = await rig.start('provider')
  const gateway = await rig.gateway(await rig.database(store), { wiki: provider.url })
  const run = await newRun(gateway)
  let last = []
  for (const id of ids) last = [await run.step([id], last)]
  const gate = gateOver(gateway, run, [{ step: last[0] }], STEPS)
  const roundTrip = () => provider.post('/recheck', { sources: ids.map((id) => ({ id, content: true })) })
  // One gate every 20 ms would leave the code uncompiled for minutes, which a server in use is not.
  for (let burst = 0; burst < 60; burst++) await Promise.all(Array.from({ length: 20 }, gate))
  const result = await interleave(latencyMs(gate, 15), latencyMs(roundTrip, 15))
  report(
    `One gate over a chain of ${STEPS} steps with sources of ${bytes} bytes on ${store}, against one round trip to its provider`,
    'ms',
    result,
    {
      must: 1.2,
      goal: 1.1,
    },
  )
}

export async function chain(rig, store) {
  for (const bytes of [256, 4096]) await chainOf(rig, store, bytes)
}
