// What must hold after every fault.
import { expect, onTestFinished } from 'vitest'
import { success } from '../../../support/project.js'
import type { Cluster } from './cluster.js'
import { type Load, startLoad } from './load.js'
import type { Exchange } from './traffic.js'

export const eventually = { timeout: 30_000, interval: 25 }
export const trialTime = { timeout: 180_000 }

interface Wanted {
  replica?: number
  route?: RegExp
  count?: number
  sinceMs?: number
}

/** Waits for requests that end with one of `codes`. By default only those sent from now on count. */
export async function untilSeen({ traffic }: Load, codes: string[], wanted: Wanted = {}): Promise<Exchange[]> {
  const { replica, route = /./, count = 1, sinceMs = performance.now() } = wanted
  const seen = () =>
    traffic.exchanges.filter(
      (exchange) =>
        exchange.sentMs >= sinceMs &&
        exchange.replica === (replica ?? exchange.replica) &&
        route.test(exchange.route) &&
        exchange.codes.some((code) => codes.includes(code)),
    )
  const message = `answers with ${codes} to ${route} from replica ${replica ?? '0 or 1'}`
  await expect.poll(() => seen().length, { ...eventually, message }).toBeGreaterThanOrEqual(count)
  return seen()
}

export const untilSeenOnBoth = (load: Load, codes: string[], wanted: Wanted = {}) =>
  Promise.all([0, 1].map((replica) => untilSeen(load, codes, { ...wanted, replica })))

export const untilServing = (load: Load, replica: number) =>
  Promise.all([
    untilSeen(load, ['allow'], { replica, route: /gate$/, count: 3 }),
    untilSeen(load, ['source_changed', 'source_forbidden', 'source_revoked'], { replica }),
    untilSeen(load, ['ok'], { replica, route: /revocations$/ }),
  ])

async function ledgerOf({ cluster, project }: Load) {
  project.gateway = cluster.replicas[0]
  await expect.poll(async () => (await project.get('/ledger/checkpoint')).status, eventually).toBe(200)
  const facts: any[] = []
  for (let from = 0; from === facts.length; from += 1000) {
    const { entries } = success(await project.get(`/ledger/entries?from=${from}&limit=1000`))
    facts.push(...entries.map(({ leaf, body }) => ({ kind: JSON.parse(leaf).kind, ...JSON.parse(body) })))
  }
  return facts
}

/** Finds also those whose reply never arrived. */
function allowsAfterRevocation(ledger: any[]): string[] {
  const revoked = new Set<string>()
  return ledger.flatMap((fact) => {
    if (fact.kind === 'revocation.added') revoked.add(fact.source.id)
    return fact.verdict === 'allow' && revoked.has(fact.runId) ? fact.id : []
  })
}

/** The audit then holds the tables against the ledger. */
function lostFrom(ledger: any[], exchanges: Exchange[]): string[] {
  const kept = new Set(ledger.map(({ kind, id }) => `${kind} ${id}`))
  const stepIds = new Map(ledger.filter(({ kind }) => kind === 'step.started').map(({ step, id }) => [step, id]))
  for (const { kind, step } of ledger) if (step) kept.add(`${kind} ${stepIds.get(step)}`)
  const acknowledged = exchanges.flatMap(({ route, answer }) => {
    const { decision, revocation, run, step, items } = answer?.body ?? {}
    return [
      decision?.id && `decision ${decision.id}`,
      revocation && `revocation.added ${revocation.id}`,
      run && `run.started ${run.id}`,
      step && `step.${step.status === 'open' ? 'started' : 'finished'} ${step.id}`,
      items && `step.read ${route.split('/')[2]}`,
    ]
  })
  return acknowledged.filter((record) => record && !kept.has(record))
}

const wasTooBusy = ({ answer, codes }: Exchange) => answer?.status === 503 || codes.includes('deadline_exceeded')

async function expectRightVerdicts(load: Load) {
  const known = [...load.outputs.values()].filter(({ spoiled, isInDoubt }) => spoiled || !isInDoubt)
  for (let start = 0; start < known.length; start += 16) {
    const checks = known.slice(start, start + 16).map(async (output, index) => {
      let exchange = await load.gate(index % 2, output)
      for (let tries = 0; tries < 10 && wasTooBusy(exchange); tries++) exchange = await load.gate(index % 2, output)
      expect(exchange.codes, output.id).toEqual([output.spoiled ?? 'allow'])
    })
    await Promise.all(checks)
  }
}

/** Runs `fault` under load. It must show that the fault bit, and then end it; the gateways get no help. */
export async function trial(cluster: Cluster, fault: (load: Load) => Promise<unknown>) {
  const load = await startLoad(cluster)
  onTestFinished(load.stop)
  const untilBothServe = () => Promise.all([untilServing(load, 0), untilServing(load, 1)])
  await untilBothServe()
  await fault(load)
  await untilBothServe()
  await load.stop()

  const { exchanges } = load.traffic
  const [ledger, late] = [await ledgerOf(load), load.traffic.late()]
  expect.soft([...load.falseAllows, ...allowsAfterRevocation(ledger)], 'false allows').toEqual([])
  expect.soft(lostFrom(ledger, exchanges), 'acknowledged, and lost').toEqual([])
  expect.soft(late, 'late answers').toEqual([])
  const refusals = exchanges.filter(({ answer }) => answer && answer.status >= 300 && answer.body.code !== 'denied')
  expect.soft(refusals, 'errors that are no denial').toEqual([])
  const [audit] = await Promise.all([cluster.audit(), expectRightVerdicts(load)])
  expect(audit.status, audit.stdout + audit.stderr).toBe(0)
  expect(audit.stdout).toContain(load.project.id)
}
