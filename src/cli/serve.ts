import { setFlagsFromString } from 'node:v8'
import { destination, type Logger, pino } from 'pino'
import { addOperatorRoutes } from '../console/mount.js'
import { type OpenGateway, openGateway } from '../gateway/open.js'
import { listen } from '../server/listen.js'
import { startTracing } from '../server/telemetry/export.js'
import { type Config, inFile, listenOption, loadConfig } from './config.js'
import { provideAdminKey } from './first-key.js'

/** When nobody reads the log, lines past this are dropped: waiting for it would hold up every deadline. */
const MAX_UNWRITTEN_LOG_BYTES = 8 * 1024 * 1024

export interface RunningServer {
  url: string
  gateway: OpenGateway
  close(): Promise<void>
}

export async function startServer(config: Config, log?: Logger): Promise<RunningServer> {
  const gateway = await inFile(config, openGateway(config, log))
  try {
    const keyFile = await provideAdminKey(config, gateway.services)
    if (keyFile) log?.info({ keyFile }, `made an admin key, which is in ${keyFile}`)
    addOperatorRoutes(gateway.app, gateway.services, Object.keys(config.providers))
    const onConnection = () => gateway.services.events.emit('connection')
    const listener = await listen(gateway.app.fetch, config.listen, onConnection).catch(
      ({ code }: NodeJS.ErrnoException) => {
        const { host, port } = config.listen
        throw new Error(
          `Can't listen on ${host}:${port} (${code}). Change "listen" in ${config.file}, or stop what uses that port.`,
        )
      },
    )
    async function close(): Promise<void> {
      gateway.services.isStopping = true
      await listener.close()
      await gateway.close()
    }
    return { url: listener.url, gateway, close }
  } catch (error) {
    await gateway.close()
    throw error
  }
}

export const untilStopped = (): Promise<string> =>
  new Promise((resolve) => {
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => resolve(signal))
  })

const untilStdinEnds = (): Promise<string> =>
  new Promise((resolve) => process.stdin.once('end', () => resolve('stdin')).resume())

export async function serve(options: { config?: string; listen?: string; stopWithStdin?: boolean }): Promise<void> {
  const config = loadConfig(options.config)
  if (options.listen !== undefined) config.listen = listenOption(options.listen)
  // On a machine with much memory, V8 would let the heap grow to four times what is in use.
  setFlagsFromString('--heap-growing-percent=40')
  // Sources of a few KiB then come from Node's pool, and are not each an allocation.
  Buffer.poolSize = 128 * 1024
  const stream = destination({
    dest: process.stderr.fd,
    sync: false,
    minLength: 8192,
    periodicFlush: 100,
    maxLength: MAX_UNWRITTEN_LOG_BYTES,
  })
  const log = pino({ base: null, formatters: { level: (level) => ({ level }) } }, stream)
  const stopped = untilStopped()
  const stopTracing = await startTracing(log)
  const server = await startServer(config, log)
  log.info({ url: server.url, providers: Object.keys(config.providers) }, `listening on ${server.url}`)
  const signal = await (options.stopWithStdin ? Promise.race([stopped, untilStdinEnds()]) : stopped)
  // An open input would keep the process alive.
  if (options.stopWithStdin) process.stdin.destroy()
  log.info({ signal }, 'stopping')
  await server.close()
  await stopTracing()
  // At exit pino would try for ever to write the last lines to a closed pipe. Here it notices, and gives up.
  await new Promise((resolve) => stream.flush(resolve))
}
