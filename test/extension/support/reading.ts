import { once } from 'node:events'
import { createServer, type RequestListener } from 'node:http'
import { providersSchema } from '../../../src/extension/config.js'
import { openProviders } from '../../../src/extension/open.js'
import { DriverContext, ReadSession } from '../../../src/extension/reading/session.js'
import { atEnd } from '../../support/scratch.js'

export const MIB = 1024 * 1024
export const asker = { project: 'default', actor: 'alice', run: 'r1' }
/** Far above the real deadline, so that a loaded machine fails no test. */
export const patient = () => AbortSignal.timeout(30_000)

/** For calling a part of a driver directly. */
export const driverContext = (keepsContent = true) =>
  new DriverContext(new ReadSession(new AbortController().signal), 'p', { keepsContent, parts: new Map() })

export async function openReader(providers: any, options: any = {}) {
  const reader = await openProviders(providersSchema.parse(providers), { baseDir: '.', ...options })
  atEnd(() => reader.close())
  return reader
}

/** A reader of one provider. `see` gives each source's text, or the code of its failure. */
export async function openOne(entry: any, baseDir = '.') {
  const reader = await openReader({ p: entry }, { baseDir })
  async function read(ids: string[], { actor = 'alice', content = true, signal = patient() } = {}): Promise<any[]> {
    const wanted = ids.map((id) => ({ provider: 'p', id, content }))
    const { readings, release } = await reader.read({ ...asker, actor }, wanted, signal)
    release()
    return readings
  }
  const see = async (...args: Parameters<typeof read>) =>
    (await read(...args)).map((reading) => (reading.ok ? (reading.content?.bytes.toString() ?? 'ok') : reading.code))
  const search = (goal: string, actor = 'alice', limit = 10): Promise<any> =>
    reader.search({ ...asker, actor }, { provider: 'p', goal, limit }, patient())
  return { reader, read, see, search }
}

/** An HTTP server that can be stopped, and started again on the same port. */
export async function listen(handler: RequestListener) {
  const server = createServer(handler)
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const { port } = server.address() as any
  const stop = () => new Promise((resolve) => server.close(resolve).closeAllConnections())
  atEnd(stop)
  return { url: `http://127.0.0.1:${port}`, stop, start: () => once(server.listen(port, '127.0.0.1'), 'listening') }
}

export const jsonOf = async (request: any) => JSON.parse(Buffer.concat(await request.toArray()).toString())

/** Writes until the other side hangs up. */
export function flood(response: any, head: string, filler: string) {
  const chunk = Buffer.alloc(64 * 1024, filler)
  const pump = () => response.write(chunk) && setImmediate(pump)
  response.on('drain', pump).write(head)
  pump()
}
