import { execFile } from 'node:child_process'
import { readFile } from 'node:fs/promises'
import { promisify } from 'node:util'
import { sha256 } from '../../dist/src/protocol/digest.js'
import { median } from '../support/measure.mjs'
import { seedChain, withStore } from '../support/seed.mjs'
import { gateOver, newRun, sourceIds } from '../support/work.mjs'
import { gateRequest, keepSending, LARGEST, slowestDenialMs, startStressed, Tally } from './load.mjs'

const LIMIT_MIB = 400

const residentMib = async (pid) => Number((await promisify(execFile)('ps', ['-o', 'rss=', '-p', pid])).stdout) / 1024

/** Linux keeps the true peak. */
const peakMib = async (pid) => Number(/VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${pid}/status`, 'utf8'))[1]) / 1024

export async function endurance(rig, store) {
  const gateway = await rig.gateway(await rig.database(store), { wiki: (await rig.start('provider')).url })
  const run = await newRun(gateway)
  const gate = gateOver(gateway, run, [{ step: await run.step(sourceIds(10, 4096)) }], 10)
  const samples = []
  while (samples.length < 50) {
    let left = 2000
    const client = async () => {
      while (left-- > 0) await gate()
    }
    await Promise.all(Array.from({ length: 32 }, client))
    samples.push(await residentMib(gateway.pid))
  }
  const [early, late] = [median(samples.slice(10, 20)), median(samples.slice(40))]
  console.log(`Memory on ${store} during the last 20,000 of 100,000 gates, against the second 20,000`)
  console.log(`  ${(late / early).toFixed(2)}×: ${late.toFixed(0)} MiB against ${early.toFixed(0)} MiB`)
}

export async function limits(rig, store) {
  const database = await rig.database(store)
  const chain = await withStore(database, (open) => seedChain(open, sourceIds(10_000, 256)))
  const { gateway, run, unanswered, largest } = await startStressed(rig, database)
  const { step } = await gateway.post(`${run.path}/steps`, { name: 'open', uses: [] })
  const text = 'x'.repeat((16 << 20) - 1000)
  const included = [
    { provider: 'wiki', id: 'forged:1:0', revision: '1', sourceHash: sha256(text), inputSha256: sha256(text), text },
  ]
  const loads = {
    'gates on a silent provider': [unanswered, 1000],
    'gates of 64 MiB': [largest, 8],
    'gates of 10,000 steps and sources': [gateRequest(chain, chain.last), 8],
    'replies of 64 MiB': [
      {
        path: `${run.path}/resolve`,
        body: JSON.stringify({ sources: LARGEST.map((id) => ({ provider: 'wiki', id })) }),
      },
      4,
    ],
    'requests of 16 MiB': [
      {
        path: `/v1/projects/default/steps/${step.id}/attempts`,
        body: Buffer.from(JSON.stringify({ promptSha256: sha256(''), included })),
      },
      8,
    ],
  }
  const endsAt = performance.now() + 15_000
  const lines = await Promise.all(
    Object.entries(loads).map(async ([name, [request, clients]]) => {
      const tally = new Tally()
      await keepSending(tally, gateway, request, clients, endsAt)
      return `  ${clients} clients, ${name}: ${tally}`
    }),
  )
  const peak = await peakMib(gateway.pid)
  console.log(`Peak memory on ${store} with every limit pushed at once, against ${LIMIT_MIB} MiB`)
  console.log(
    `  ${(peak / LIMIT_MIB).toFixed(2)}×: ${peak.toFixed(0)} MiB, ${peak < LIMIT_MIB ? 'under' : 'OVER'} it; slowest denial ${await slowestDenialMs(gateway)} ms\n${lines.join('\n')}`,
  )
}
