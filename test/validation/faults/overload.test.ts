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
      traffic.maxExcuseMs = Number.POSITIVE_INFINITY
      const sentMs = performance.now()
      output.isInDoubt = true
      process.kill(pid, 'SIGSTOP')
      const answers = Promise.all([
        Promise.all(crowd.map(gate)),
        post(admin, `${project.path}/revocations`, JSON.stringify({ source: source(output.id) })),
        gate(latecomer),
      ])
      process.kill(pid, 'SIGCONT')
      const [decisions, revoked, last] = await answers

      // It is never shed. Only in a process that was starved of time may it miss its deadline.
      const span = { replica: 0, sentMs, endedMs: performance.now() }
      if (revoked.revocation) output.spoiled = 'source_revoked'
      else expect(traffic.stallMs(span), revoked.detail).toBeGreaterThan(1000)
      expect(JSON.stringify(revoked)).not.toContain('overloaded')
      const durationsMs = (wanted: string) =>
        decisions
          .filter(({ reasons }) => reasons.some(({ code }) => code === wanted))
          .map(({ durationMs }) => durationMs)
      const [shed, admitted] = [durationsMs('overloaded'), durationsMs('deadline_exceeded')]
      expect([last.reasons[0].code, shed.length + admitted.length]).toEqual(['overloaded', CROWD])
      expect(shed.filter((durationMs) => durationMs < 1000).length).toBeGreaterThanOrEqual(CROWD - ADMITTED)
      expect(Math.max(...shed, ...admitted)).toBeLessThan(traffic.limitMs(span))
    })
  },
)
