import type { Hono } from 'hono'
import { Registry } from 'prom-client'
import { withContext } from '../runmgr/request/context.js'
import { authenticate } from '../server/access.js'
import type { Services } from '../server/services.js'
import { Metrics } from '../server/telemetry/metrics.js'
import { ProviderHealth } from '../server/telemetry/provider-health.js'

/** What a server has beside the API. The console's code loads when its first page is asked for. */
export function addOperatorRoutes(app: Hono, services: Services, providers: string[]): void {
  // A scrape or a page that fails is not a decision.
  const quiet = { ...services, runtime: { ...services.runtime, onDecision: undefined } }
  const metrics = new Metrics(services, providers)
  const health = new ProviderHealth(services.events, providers)
  let pages: Promise<{ fetch: Hono['fetch'] }> | undefined

  app.get('/metrics', async ({ req }) => {
    const { projects } = await withContext(quiet.runtime, { project: '', signal: req.raw.signal }, () =>
      authenticate(services, req.header('authorization')),
    )
    const headers = { 'content-type': Registry.PROMETHEUS_CONTENT_TYPE, 'cache-control': 'no-store' }
    return new Response(await metrics.text(projects), { headers })
  })
  app.all('/console/*', async ({ req }) => {
    pages ??= import('./app.js').then(({ createConsole }) => createConsole(quiet, health))
    return (await pages).fetch(req.raw)
  })
}
