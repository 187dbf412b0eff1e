import { once } from 'node:events'
import { connect, type Socket } from 'node:net'
import { text } from 'node:stream/consumers'
import { expect, onTestFinished, test } from 'vitest'
import { ADMIN_KEY } from '../../support/gateway.js'
import { source } from '../../support/project.js'
import { stores } from '../../support/scratch.js'
import { startCluster } from './support/cluster.js'
import { trial, trialTime } from './support/trial.js'

const ADMITTED = 2048
const CROWD = 2200

async function openSockets(url: string, count: number) {
  const { hostname, port } = new URL(url)
  const sockets: Socket[] = []
  onTestFinished(() => sockets.forEach((socket) => void socket.destroy()))
  const open = () => sockets[sockets.push(connect(Number(port), hostname)) - 1]
  while (sockets.length < count) {
    await Promise.all(Array.from({ length: Math.min(100, count - sockets.length) }, () => once(open(), 'connect')))
    // Connections are accepted in order, so when a later one is answered the replica has all of these.
    await text(open().end('GET /healthz HTTP/1.0\r\nhost: localhost\r\n\r\n'))
    sockets.pop()
  }
  return sockets
}

async function post(socket: Socket, path: string, body: string, length = body.length) {
  socket.write(
    `POST ${path} HTTP/1.0\r\nhost: localhost\r\nauthorization: Bearer ${ADMIN_KEY}\r\ncontent-length: ${length}\r\n\r\n${body}`,
  )
  return JSON.parse((await text(socket)).split('\r\n\r\n')[1])
}

test.for(stores)(
  'more requests come than are admitted, and a revocation among them, on %s',
  trialTime,
  async (store) => {
    await trial(await startCluster({ store, deadlineMs: 3000 }), async (load) => {
      const { cluster, project, traffic } = load
      const [{ pid, url }] = cluster.replicas
      const output = (await load.build(0))!
      const [admin, latecomer, ...crowd] = await openSockets(url, CROWD + 2)
      // Its body never ends, so it keeps its place until its deadline.
      const gate = async (socket: Socket) =>
        (await post(socket, `${project.path}/runs/${output.id}/gate`, '{"uses":', 100)).decision

      // The replica is paused while they are sent, so that they arrive together however slow the machine is.
      traffic.paused.add(0)
      output.isInDoubt = true
      process.kill(pid, 'SIGSTOP')
      const answers = Promise.all([
        Promise.all(crowd.map(gate)),
        post(admin, `${project.path}/revocations`, JSON.stringify({ source: source(output.id) })),
        gate(latecomer),
      ])
      process.kill(pid, 'SIGCONT')
      const [decisions, revoked, last] = await answers

      const codesOf = ({ reasons }) => reasons.map(({ code }) => code)
      // It is never shed, though on a slow machine it may miss its deadline.
      if (revoked.revocation) output.spoiled = 'source_revoked'
      else expect(codesOf(revoked.decision)).toContain('deadline_exceeded')
      expect(JSON.stringify(revoked)).not.toContain('overloaded')
      const count = (code: string) => decisions.filter((decision) => codesOf(decision).includes(code)).length
      expect(codesOf(last)).toEqual(['overloaded'])
      expect(count('overloaded') + count('deadline_exceeded')).toBe(CROWD)
      expect(count('overloaded')).toBeGreaterThanOrEqual(CROWD - ADMITTED)
    })
  },
)
