import { resolve } from 'node:path'
import { ConfigError } from '../../protocol/errors.js'
import type { EntryOf } from '../config.js'
import { type Place, type ProviderDriver, ProviderError } from '../driver.js'
import { loadModule } from '../load-module.js'
import { isProvider, type Provider } from '../provider.js'
import { readReply } from '../reading/reply.js'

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

async function loadProvider(file: string, subject: string): Promise<Provider> {
  const exported = await loadModule(file, subject)
  const provider = [exported.default?.default, exported.default, exported].find(isProvider) ?? exported.default
  if (typeof provider === 'object' && provider !== null) return provider as Provider
  throw new ConfigError(`${subject} exports no provider. Add "export default defineProvider({ recheck })" to ${file}.`)
}

export const openModule = async ({ path }: EntryOf<'module'>, { name, baseDir }: Place): Promise<ProviderDriver> =>
  driverOf(await loadProvider(resolve(baseDir, path), `providers.${name}.path`))
