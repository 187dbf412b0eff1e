import { EventEmitter } from 'node:events'
import { resolve } from 'node:path'
import type { Hono } from 'hono'
import { type Logger, pino } from 'pino'
import type { Client } from '../client/index.js'
import { openProviders } from '../extension/open.js'
import { createApp } from '../server/app.js'
import type { GatewayEvents, Services } from '../server/services.js'
import { openStore } from '../store/open.js'
import { embeddedClient } from './embedded-client.js'
import type { Settings } from './settings.js'

export interface OpenGateway {
  app: Hono
  services: Services
  client(options?: { project?: string }): Client
  close(): Promise<void>
}

/** The SQLite file's absolute path, or the URL. */
export const databaseOf = ({ database, baseDir }: Pick<Settings, 'database' | 'baseDir'>): string =>
  /^[a-z][\w+.-]+:\/\//i.test(database) ? database : resolve(baseDir, database)

/** Puts the parts together, for a server or for use in process. */
export async function openGateway(settings: Settings, log: Logger = pino({ enabled: false })): Promise<OpenGateway> {
  const events: GatewayEvents = new EventEmitter()
  const reader = await openProviders(settings.providers, {
    baseDir: settings.baseDir,
    onRequest: (event) => events.emit('providerRequest', event),
  })
  const store = await openStore(databaseOf(settings)).catch(async (error) => {
    await reader.close()
    throw error
  })
  const services: Services = {
    runtime: {
      store,
      reader,
      deadlineMs: settings.deadlineMs,
      killSwitch: settings.killSwitch,
      onDecision: (event) => events.emit('decision', event),
      onStoreError: ({ message }) => log.warn({ cause: message }, 'the store failed a request'),
    },
    events,
    log,
    adminKeyHashes: new Set(),
    isStopping: false,
  }
  const app = createApp(services)
  let closing: Promise<void> | undefined

  async function close(): Promise<void> {
    services.isStopping = true
    await reader.close()
    await store.close()
  }

  return { app, services, client: embeddedClient(app, services), close: () => (closing ??= close()) }
}
