// Engines and an admin who keep working whatever happens, and who know which allows would be false.
import { setTimeout as sleep } from 'node:timers/promises'
import { newProject, sha256, source } from '../../../support/project.js'
import type { Shelf } from '../../../support/wiki.js'
import type { Cluster } from './cluster.js'
import { type Exchange, Traffic } from './traffic.js'

const WORKERS = 8
const MAX_MOVES = 5000
const PAUSE_MS = 30

/** A run with one step that has read one page. All three have this id. */
export interface Output {
  id: string
  /** The reason that it must be denied with. */
  spoiled?: string
  /** A revocation or discard was sent, but not acknowledged. */
  isInDoubt?: boolean
  /** Since its gate was sent, the provider has given an honest reply while it was not spoiled. */
  mayPass?: boolean
  whileRead?: () => Promise<unknown>
}

const succeeded = ({ answer }: Exchange) => answer !== undefined && answer.status < 300

export async function startLoad(cluster: Cluster) {
  const project = await newProject(cluster.replicas[0], cluster.wiki, {})
  const traffic = new Traffic(cluster, project.path)
  const outputs = new Map<string, Output>()
  const falseAllows: string[] = []
  let [built, isStopped] = [0, false]

  project.shelf.intercept = async (reply, response, request) => {
    if (load.misbehave) return load.misbehave(reply, response, request)
    const output = outputs.get(request.run)
    if (!output) return
    const { whileRead } = output
    output.whileRead = undefined
    await whileRead?.()
    output.mayPass ||= !output.spoiled
  }

  // The revision stays, and so does the hash that the provider claims: only the bytes tell an edit.
  const putPage = (id: string, more = {}) =>
    project.shelf.put(id, { text: id, revision: '1', sourceHash: sha256(id), ...more } as object)

  async function build(replica: number): Promise<Output | undefined> {
    const id = `n${++built}`
    putPage(id)
    const requests = [
      ['/runs', { id, actor: 'alice' }],
      [`/runs/${id}/steps`, { id, name: 'draft', uses: [] }],
      [`/steps/${id}/read`, { sources: [source(id)] }],
      [`/steps/${id}/finish`, { outcome: 'succeeded', outputSha256: sha256(id) }],
    ] as const
    for (const [route, body] of requests) if (!succeeded(await traffic.post(replica, route, body))) return
    return outputs.set(id, { id }).get(id)
  }

  async function gate(replica: number, output: Output) {
    output.mayPass = false
    const exchange = await traffic.post(replica, `/runs/${output.id}/gate`, { uses: [{ step: output.id }] })
    if (succeeded(exchange) && !output.mayPass) falseAllows.push(`${output.id}: ${output.spoiled ?? 'no honest reply'}`)
    return exchange
  }

  const atProvider = (reason: string, change: object) => async (_: number, output: Output) => {
    putPage(output.id, change)
    output.spoiled = reason
  }
  const atGateway = (reason: string, request: (id: string) => [string, object]) => async (replica, output: Output) => {
    output.isInDoubt = true
    if (succeeded(await traffic.post(replica, ...request(output.id)))) output.spoiled = reason
  }
  const edit = atProvider('source_changed', { text: 'edited' })
  const forbid = atProvider('source_forbidden', { only: ['bob'] })
  const revoke = atGateway('source_revoked', (id) => ['/revocations', { source: source(id) }])
  const discard = atGateway('output_discarded', (id) => [`/runs/${id}/discard`, { steps: [id] }])

  const before = (spoil) => async (replica: number, output: Output) => {
    await spoil(1 - replica, output)
    await gate(replica, output)
  }
  const during = (spoil) => async (replica: number, output: Output) => {
    let spoiling: unknown
    output.whileRead = () => (spoiling = spoil(1 - replica, output))
    await gate(replica, output)
    output.whileRead = undefined
    await spoiling
  }
  const spoilers = [before(edit), during(revoke), before(forbid), before(revoke), during(discard)]

  async function work(worker: number) {
    const own: Output[] = []
    for (let move = worker; move < MAX_MOVES && !isStopped; move++) {
      const [replica, round] = [(worker + Math.floor(move / 4)) % 2, Math.floor(move / 4) + worker]
      const sound = own.filter(({ spoiled, isInDoubt }) => !spoiled && !isInDoubt)
      if (move % 4 === 0 || own.length < 2) own.push(...[await build(replica)].filter((output) => !!output))
      // The first output is never spoiled, so that there is always something to allow.
      else if (move % 4 === 1) await gate(replica, own[0])
      else if (move % 4 === 2 && sound[1]) await spoilers[round % spoilers.length](replica, sound[1])
      else await gate(replica, own[own.length - 1 - (round % Math.min(own.length, 4))])
      await sleep(PAUSE_MS)
    }
  }

  const load = {
    cluster,
    project,
    traffic,
    outputs,
    falseAllows,
    build,
    gate,
    revoke,
    /** Answers in the provider's place. No gate may pass on such an answer. */
    misbehave: undefined as Shelf['intercept'],
    async stop() {
      isStopped = true
      await working
      await traffic.stop()
    },
  }
  const working = Promise.all(Array.from({ length: WORKERS }, (_, worker) => work(worker)))
  return load
}

export type Load = Awaited<ReturnType<typeof startLoad>>
