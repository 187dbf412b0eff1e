import { setTimeout as sleep } from 'node:timers/promises'
import { perSecond } from '../support/measure.mjs'
import { gateOver, newRun, sourceIds } from '../support/work.mjs'
import { gateRequest, ON_TIME_MS, slowestDenialMs, Tally } from './load.mjs'

const DURATION_MS = 10_000
/** Gates heavy enough that one process on the same machine can offer ten times as many as are served. */
const SOURCES = 200

export async function overload(rig, store) {
  const gateway = await rig.gateway(await rig.database(store), { wiki: (await rig.start('provider')).url })
  const run = await newRun(gateway)
  const step = await run.step(sourceIds(SOURCES, 4096))
  const measure = perSecond(Array(8).fill(gateOver(gateway, run, [{ step }], SOURCES)), 3000)
  const capacity = await measure().then(measure)

  const { path, body } = gateRequest(run, step)
  const tally = new Tally()
  const sent = []
  const startedAt = performance.now()
  for (let elapsedMs = 0; elapsedMs < DURATION_MS; elapsedMs = performance.now() - startedAt) {
    while (sent.length < (10 * capacity * elapsedMs) / 1000) sent.push(tally.send(gateway, path, body))
    await sleep(5)
  }
  await Promise.all(sent)
  const tookMs = performance.now() - startedAt
  const slowestMs = await slowestDenialMs(gateway)
  const served = (tally.count('allow') / tookMs) * 1000
  console.log(`Gates served on ${store} at ten times the load that it can serve, against that load`)
  console.log(
    `  ${(served / capacity).toFixed(2)}×: ${served.toFixed(0)} a second against ${capacity.toFixed(0)}; slowest denial ${slowestMs} ms, ${slowestMs <= ON_TIME_MS ? 'on time' : 'LATE'}\n  ${tally}`,
  )
}
