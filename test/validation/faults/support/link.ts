import { once } from 'node:events'
import { type AddressInfo, connect, createServer, type Socket } from 'node:net'
import { atEnd } from '../../../support/scratch.js'

/** A network path to Postgres. While it is cut it loses nothing and passes nothing, not even a hang-up. */
export async function startLink(target: string) {
  const { hostname, port } = new URL(target)
  const sockets = new Set<Socket>()
  let delayed: (() => void)[] | undefined
  const pass = (deliver: () => void) => (delayed ? delayed.push(deliver) : deliver())
  const link = {
    url: '',
    /** Sees what the gateway sends. If it returns a count, the link is cut after that many bytes of the chunk. */
    cutAt: undefined as ((chunk: Buffer) => number | undefined) | undefined,
    isCut: () => delayed !== undefined,
    cut() {
      delayed ??= []
      link.cutAt = undefined
    },
    mend() {
      for (const deliver of delayed ?? []) deliver()
      delayed = undefined
    },
  }

  function forward(from: Socket, to: Socket, isFromGateway: boolean) {
    sockets.add(from)
    from.setNoDelay().on('error', () => {})
    from.on('close', () => sockets.delete(from) && pass(() => to.end()))
    from.on('data', (chunk: Buffer) => {
      const count = isFromGateway ? link.cutAt?.(chunk) : undefined
      if (count !== undefined) {
        to.write(chunk.subarray(0, count))
        link.cut()
      }
      pass(() => to.write(chunk.subarray(count)))
    })
  }

  const server = createServer((gateway) => {
    const postgres = connect(Number(port || 5432), hostname)
    forward(gateway, postgres, true)
    forward(postgres, gateway, false)
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  atEnd(() => {
    server.close()
    for (const socket of sockets) socket.destroy()
  })
  link.url = Object.assign(new URL(target), { host: `127.0.0.1:${(server.address() as AddressInfo).port}` }).href
  return link
}
