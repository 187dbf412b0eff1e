import { once } from 'node:events'
import { connect } from 'node:net'
import { expect, onTestFinished, test } from 'vitest'
import { spawnGateway } from '../support/gateway.js'
import { newProject, outcome, source, success } from '../support/project.js'
import { stores } from '../support/scratch.js'

const PIPELINED = 3000
const WRONG_KEY = 'GET /v1/keys HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer no\r\n\r\n'

/** Sends all its requests at once. Resolves to the status of each. */
async function pipeline(url: string) {
  const { hostname, port } = new URL(url)
  const socket = connect(Number(port), hostname)
  onTestFinished(() => void socket.destroy())
  await once(socket, 'connect')
  socket.write(WRONG_KEY.repeat(PIPELINED - 1) + WRONG_KEY.replace('host', 'connection: close\r\nhost'))
  return Array.from(String(Buffer.concat(await socket.toArray())).matchAll(/HTTP\/1\.1 (\d+)/g), ([, status]) => status)
}

test.each(stores)(
  'connections that pipeline requests with a wrong key hold off no revocation, on %s',
  async (store) => {
    const gateway = await spawnGateway({ store, providers: { wiki: { type: 'files', root: '.' } } })
    const project = await newProject(gateway)
    // A stored key, since the one from the environment needs no look-up.
    const { key } = success(await gateway.call('POST', '/v1/keys', { role: 'admin' }))
    let isOver = false
    const flood = Promise.all(Array.from({ length: 4 }, () => pipeline(gateway.url))).finally(() => {
      isOver = true
    })
    const outcomes: unknown[] = []
    const revoke = async (caller: number) => {
      for (let count = 0; !isOver; count++) {
        const body = { source: source(`${caller}-${count}`) }
        outcomes.push(outcome(await gateway.call('POST', `${project.path}/revocations`, body, { key })))
      }
    }
    await Promise.all([1, 2, 3, 4].map(revoke))
    expect(outcomes).toContain('ok')
    expect(outcomes.flat()).not.toContain('overloaded')
    // Those past the bound on look-ups are refused without one.
    const statuses = (await flood).flat()
    expect([statuses.length, new Set(statuses)]).toEqual([4 * PIPELINED, new Set(['401', '503'])])
  },
)
