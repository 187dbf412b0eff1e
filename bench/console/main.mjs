// node bench/console/main.mjs [sqlite] [postgres]: each page on 1,000,000 decisions, against the same page on 10,000.
import { interleave, latencyMs, quantile, timeMs } from '../support/measure.mjs'
import { Rig } from '../support/rig.mjs'
import { prepare } from './site.mjs'

// The small store just fills the overview's window, so that both sides have the same to show.
const [SMALL, LARGE] = [10_000, 1_000_000]
const STORES = ['sqlite', 'postgres']

/** How long other requests wait while each page is made, again and again. */
async function stallsMs({ pages, ping }) {
  const waits = []
  let isBrowsing = true
  const pinging = (async () => {
    while (isBrowsing) waits.push(await timeMs(ping))
  })()
  for (let round = 0; round < 5; round++) for (const page of Object.values(pages)) await page()
  isBrowsing = false
  await pinging
  return waits
}

async function measure(rig, store) {
  const provider = await rig.start('provider')
  const [small, large] = [await prepare(rig, store, provider, SMALL), await prepare(rig, store, provider, LARGE)]
  console.log(`Console pages on ${store}: 1,000,000 decisions against 10,000`)
  for (const name of Object.keys(large.pages)) {
    const { ratio, low, high, work, against } = await interleave(
      latencyMs(large.pages[name], 3),
      latencyMs(small.pages[name], 3),
    )
    const range = `${low.toFixed(2)} to ${high.toFixed(2)}`
    console.log(
      `  ${name.padEnd(18)} ${ratio.toFixed(2)}× (${range}): ${work.toFixed(1)} ms against ${against.toFixed(1)} ms`,
    )
  }
  const waits = await stallsMs(large)
  const [p99, longest] = [0.99, 1].map((share) => quantile(waits, share).toFixed(1))
  console.log(`  A request beside the pages took ${p99} ms at the 99th percentile, and at most ${longest} ms`)
}

const asked = process.argv.slice(2)
if (asked.some((word) => !STORES.includes(word))) {
  console.error(`Name no store, or any of: ${STORES.join(', ')}`)
  process.exit(2)
}
for (const store of asked.length > 0 ? asked : STORES) await Rig.use((rig) => measure(rig, store))
