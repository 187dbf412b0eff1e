import type { z } from 'zod'
import { proxyFor } from '../network/proxy/settings.js'
import { withAccess } from './access/driver.js'
import { openPolicy } from './access/policy.js'
import type { Entry, providersSchema } from './config.js'
import { isPostgresUrl } from './config-values.js'
import { withCredentials } from './credentials/driver.js'
import { openTokens } from './credentials/tokens.js'
import type { Place, ProviderDriver } from './driver.js'
import { isolate } from './isolation/isolate.js'
import { mcpWarnings } from './providers/mcp/config.js'
import { baseOf, isCanonical } from './providers/web/address.js'
import { webWarnings } from './providers/web/config.js'
import type { SourceReader } from './reader.js'
import { BatchingReader, type OpenProvider, type RequestEvent } from './reading/batching-reader.js'
import { hasRendition } from './renditions/config.js'
import { settingsOf } from './settings.js'
import { withThrottling } from './throttling/driver.js'

const PAGES_AT_ONCE = 32
const MCP_CALLS_AT_ONCE = 8

/** Loads only the types in use. It reaches no origin: one that is down must not stop the start. */
export async function openDriver(entry: Entry, place: Place): Promise<ProviderDriver> {
  // First, so that a module which can't be loaded leaves no driver open.
  const policy = await openPolicy(entry, place)
  const tokenOf = 'credentials' in entry && entry.credentials && (await openTokens(entry.credentials, place))
  let driver = withThrottling(await openType(entry, place), entry)
  if (tokenOf) driver = withCredentials(driver, tokenOf)
  if (policy) driver = withAccess(driver, policy)
  return hasRendition(entry) ? (await import('./renditions/driver.js')).withRendition(driver, entry) : driver
}

async function openType(entry: Entry, place: Place): Promise<ProviderDriver> {
  // Checked here, since a child process could not stop the start for a proxy's wrong URL.
  if ('url' in entry && entry.url) proxyFor(new URL(entry.url))
  switch (entry.type) {
    case 'files':
      return (await import('./providers/files/files.js')).openFiles(entry, place)
    case 'http':
      return (await import('./providers/http/http.js')).openHttp(entry)
    case 'git':
      return (await import('./providers/git/git.js')).openGit(entry, place)
    case 'sql':
      if (!isPostgresUrl(entry.database)) return isolate({ kind: 'sqlite', entry, place }).start()
      return (await import('./providers/sql/postgres.js')).openPostgres(entry, place)
    case 'web': {
      const driver = entry.selector
        ? isolate({ kind: 'page', entry, place }).start()
        : (await import('./providers/web/web.js')).openWeb(entry)
      const base = baseOf(entry.url)
      return {
        ...driver,
        sourcesAtOnce: PAGES_AT_ONCE,
        isCanonical: (id) => isCanonical(base, id),
        warnings: async () => webWarnings(entry),
      }
    }
    case 's3':
      return (await import('./providers/s3/s3.js')).openS3(entry, place)
    case 'mcp':
      return {
        ...isolate({ kind: 'mcp', entry, place }).start(),
        sourcesAtOnce: MCP_CALLS_AT_ONCE,
        warnings: async () => mcpWarnings(entry),
      }
    case 'module':
      return (await import('./providers/module.js')).openModule(entry, place)
    case 'value':
      return (await import('./providers/module.js')).driverOf(entry.provider)
  }
}

export async function openProviders(
  providers: z.output<typeof providersSchema>,
  { baseDir, onRequest }: { baseDir: string; onRequest?: (event: RequestEvent) => void },
): Promise<SourceReader> {
  const opened = new Map<string, OpenProvider>()
  const reader = new BatchingReader(opened, onRequest)
  try {
    for (const [name, entry] of Object.entries(providers)) {
      const driver = await openDriver(entry, { name, baseDir })
      opened.set(name, { name, entry, settings: settingsOf(entry), driver, requests: 0 })
    }
  } catch (error) {
    await reader.close()
    throw error
  }
  return reader
}
