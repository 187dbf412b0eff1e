// Restarting Postgres blocks the thread that does it, and the load must go on meanwhile.
import { parentPort } from 'node:worker_threads'
import { startPostgres } from '../../../support/postgres-server.mjs'

const server = await startPostgres()
parentPort.on('message', async (order) => {
  await server[order]()
  parentPort.postMessage('done')
})
parentPort.postMessage(server.url)
