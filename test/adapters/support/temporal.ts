import { spawn, spawnSync } from 'node:child_process'
import { once } from 'node:events'
import { type AddressInfo, createServer } from 'node:net'
import { Client, Connection } from '@temporalio/client'
import { vi } from 'vitest'
import { atEnd } from '../../support/scratch.js'

const cli = process.env.TEMPORAL_CLI || 'temporal'

export const hasTemporal = spawnSync(cli, ['--version']).status === 0

export const HOW_TO_GET_TEMPORAL =
  `"${cli}" can't be run. Install the Temporal CLI (conda-forge has temporalio-cli), ` +
  'and put it on PATH or name it in TEMPORAL_CLI.'

async function freePort() {
  const server = createServer().listen(0, '127.0.0.1')
  await once(server, 'listening')
  const { port } = server.address() as AddressInfo
  await once(server.close(), 'close')
  return port
}

/** The real development server, in memory and on loopback. */
export async function startTemporal() {
  const port = await freePort()
  const flags = ['--headless', '--ip', '127.0.0.1', '--port', String(port), '--log-level', 'error']
  const server = spawn(cli, ['server', 'start-dev', ...flags], { stdio: 'ignore' })
  const ended = once(server, 'close')
  atEnd(() => server.kill('SIGKILL') && ended)
  const address = `127.0.0.1:${port}`
  const patience = { timeout: 60_000, interval: 200 }
  const connection = await vi.waitFor(() => Connection.connect({ address, connectTimeout: 1000 }), patience)
  atEnd(() => connection.close())
  await vi.waitFor(() => connection.workflowService.describeNamespace({ namespace: 'default' }), patience)
  return { address, client: new Client({ connection }) }
}
