// A TCP relay on loopback that puts a server some milliseconds away, and counts the round trips to it.
import { once } from 'node:events'
import { connect, createServer } from 'node:net'

/** Answers with `url` pointing at the relay. A round trip is the client sending after it has been answered. */
export async function startRelay(url, delayMs = 0) {
  const { hostname, port } = new URL(url)
  const sockets = new Set()
  const relay = { url, delayMs, roundTrips: 0 }
  const server = createServer({ noDelay: true }, (near) => {
    const far = connect({ host: hostname, port, noDelay: true })
    let wasAnswered = true
    near.on('data', (chunk) => {
      if (wasAnswered) relay.roundTrips++
      wasAnswered = false
      if (relay.delayMs > 0) setTimeout(() => far.write(chunk), relay.delayMs)
      else far.write(chunk)
    })
    far.on('data', (chunk) => {
      wasAnswered = true
      near.write(chunk)
    })
    for (const socket of [near, far]) {
      sockets.add(socket)
      socket.on('error', () => {}).on('close', () => [near, far].map((end) => end.destroy()))
    }
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  relay.url = Object.assign(new URL(url), { hostname: '127.0.0.1', port: server.address().port }).href
  relay.close = () => {
    for (const socket of sockets) socket.destroy()
    server.close()
  }
  return relay
}
