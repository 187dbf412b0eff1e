import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { ConfigError } from '../../protocol/errors.js'
import type { EntryOf } from '../config.js'
import { errorCode, type Place, type ProviderDriver, ProviderError } from '../driver.js'
import { isProvider, type Provider } from '../provider.js'
import { readReply } from '../reading/reply.js'

const LOAD_TIMEOUT_MS = 30_000

function assertRecheck(provider: Provider): asserts provider is Provider & Required<Pick<Provider, 'recheck'>> {
  if (typeof provider.recheck !== 'function')
    throw new ProviderError('provider_unsupported', 'This provider has no recheck.', 'Give it a recheck function.')
}

export function driverOf(provider: Provider): ProviderDriver {
  const driver: ProviderDriver = {
    async recheck(request, context) {
      assertRecheck(provider)
      // The provider gets a copy, so that it can't change what its reply is held against.
      const copy = { ...request, sources: request.sources.map((source) => ({ ...source })) }
      return readReply(await provider.recheck(copy, { signal: context.signal }), request.sources, context)
    },
    requires: provider.requires,
    close: async () => provider.close?.(),
  }
  if (typeof provider.resolve === 'function')
    driver.resolve = async (request, { signal }) => {
      assertRecheck(provider)
      return provider.resolve?.(request, { signal })
    }
  return driver
}

/** Node's own messages name a file or a package. Any other may quote the module's text, or a secret. */
function whyNotLoaded(error: unknown): string {
  if (!(error instanceof Error)) return 'it threw'
  const isNodes = /^(ERR_)?MODULE_NOT_FOUND$|^ERR_(UNKNOWN_FILE|UNSUPPORTED_DIR|PACKAGE)/.test(String(errorCode(error)))
  return isNodes ? (error.message.split('\n')[0] ?? '') : `it threw ${error.name}`
}

/** `subject` is what an error calls the path. */
async function loadProvider(file: string, subject: string): Promise<Provider> {
  if (!existsSync(file)) throw new ConfigError(`${subject} names ${file}, which does not exist. Correct the path.`)
  let timer: NodeJS.Timeout | undefined
  const exported = await new Promise<{ default?: { default?: unknown } }>((resolve, reject) => {
    const fail = (why: string) =>
      reject(new ConfigError(`${subject} can't be loaded: ${why}. Run "node ${file}" to see where.`))
    timer = setTimeout(fail, LOAD_TIMEOUT_MS, `it did not finish within ${LOAD_TIMEOUT_MS / 1000} s`)
    import(pathToFileURL(file).href).then(resolve, (error) => fail(whyNotLoaded(error)))
  }).finally(() => clearTimeout(timer))
  // TypeScript compiled to CommonJS nests the default export.
  const provider = [exported.default?.default, exported.default, exported].find(isProvider) ?? exported.default
  if (typeof provider === 'object' && provider !== null) return provider as Provider
  throw new ConfigError(`${subject} exports no provider. Add "export default defineProvider({ recheck })" to ${file}.`)
}

export const openModule = async ({ path }: EntryOf<'module'>, { name, baseDir }: Place): Promise<ProviderDriver> =>
  driverOf(await loadProvider(resolve(baseDir, path), `providers.${name}.path`))
