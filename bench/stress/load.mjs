// The heavy requests that the stress benchmarks share, and how their answers are counted.
import { readFile } from 'node:fs/promises'
import { setTimeout as sleep } from 'node:timers/promises'
import { quantile } from '../support/measure.mjs'
import { newRun, sourceIds } from '../support/work.mjs'

const MIB = 1 << 20
export const ON_TIME_MS = 3250
export const LARGEST = sourceIds(4, 16 * MIB)

/** The times of answers, from sending the request, by outcome: `allow`, or the first reason's code. */
export class Tally {
  #times = new Map()

  async send(gateway, path, body) {
    const startedAt = performance.now()
    const { status, text } = await gateway
      .send(path, body)
      .catch(({ code }) => ({ status: 0, text: `"code":"${code}"` }))
    const outcome =
      status > 0 && status < 300
        ? 'allow'
        : (/"reasons":\[\{"code":"(\w+)"/.exec(text) ?? /"code":"(\w+)"/.exec(text))[1]
    if (!this.#times.has(outcome)) this.#times.set(outcome, [])
    this.#times.get(outcome).push(performance.now() - startedAt)
    return outcome
  }

  count = (outcome) => this.#times.get(outcome)?.length ?? 0

  toString() {
    const describe = ([outcome, times]) =>
      `${times.length} ${outcome} (median ${quantile(times, 0.5).toFixed(0)} ms, slowest ${quantile(times, 1).toFixed(0)} ms)`
    return [...this.#times].map(describe).join(', ')
  }
}

/** Sends one request from each of `clients` again and again, with a pause after a denial, until `endsAt`. */
export function keepSending(tally, gateway, { path, body }, clients, endsAt) {
  const client = async () => {
    while (performance.now() < endsAt) if ((await tally.send(gateway, path, body)) !== 'allow') await sleep(250)
  }
  return Promise.all(Array.from({ length: clients }, client))
}

/** From a request's arrival at the handler to its reply, by the gateway's log. */
export async function slowestDenialMs({ logFile }) {
  await sleep(300)
  const lines = (await readFile(logFile, 'utf8'))
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line))
  return lines.reduce(
    (slowest, { code, durationMs }) => (code === 'denied' ? Math.max(slowest, durationMs) : slowest),
    0,
  )
}

export const gateRequest = (run, step) => ({ path: `${run.path}/gate`, body: JSON.stringify({ uses: [{ step }] }) })

/** A gateway with the providers `wiki` and `silent`, a gate that gets no answer, and one that reads 64 MiB. */
export async function startStressed(rig, database) {
  const [wiki, silent] = [await rig.start('provider'), await rig.start('provider')]
  const gateway = await rig.gateway(database, { wiki: wiki.url, silent: `${silent.url}/silent` })
  const run = await newRun(gateway)
  const unanswered = gateRequest(await newRun(gateway, 'silent'), await run.step(sourceIds(1, 4096), [], 'silent'))
  const parts = []
  for (const id of LARGEST) parts.push(await run.step([id]))
  return { gateway, run, unanswered, largest: gateRequest(run, await run.step([], parts)) }
}
