import { z } from 'zod'
import { idSchema } from '../protocol/values.js'
import { credentialFields, filled, httpUrl, settingsFields } from './config-values.js'
import { checkCredentials } from './credentials/config.js'
import type { ProviderEntry, ProviderSettings } from './entry-types.js'
import { isProvider, type Provider } from './provider.js'
import { filesSchema } from './providers/files/config.js'
import { gitSchema } from './providers/git/config.js'
import { mcpSchema } from './providers/mcp/config.js'
import { s3Schema } from './providers/s3/config.js'
import { sqlSchema } from './providers/sql/config.js'
import { webSchema } from './providers/web/config.js'
import { checkRendition } from './renditions/config.js'

const httpSchema = z
  .strictObject({
    type: z.literal('http'),
    ...settingsFields,
    url: httpUrl,
    ...credentialFields,
    credentials: filled.optional(),
  })
  .superRefine(checkCredentials)

const moduleSchema = z.strictObject({ type: z.literal('module'), ...settingsFields, path: filled })

export const configuredSchemas = [
  filesSchema,
  gitSchema,
  sqlSchema,
  webSchema,
  s3Schema,
  mcpSchema,
  httpSchema,
  moduleSchema,
] as const

/** A `defineProvider` value. No file can name this type, because no file can hold a function. */
const valueSchema = z.strictObject({
  type: z.literal('value'),
  ...settingsFields,
  provider: z.custom<Provider>(isProvider, 'must be made by defineProvider'),
})

function asEntry(entry: ProviderEntry): unknown {
  if (!isProvider(entry)) return entry
  const { projects, batchSize, access, maxConcurrent, match, writable, extract, pick, omit }: ProviderSettings = entry
  return {
    type: 'value',
    provider: entry,
    projects,
    batchSize,
    access,
    maxConcurrent,
    match,
    writable,
    extract,
    pick,
    omit,
  }
}

const typeNames = configuredSchemas.map(({ shape }) => shape.type.value).join(', ')

const entrySchema = z.discriminatedUnion('type', [...configuredSchemas, valueSchema], {
  error: ({ code }) =>
    code === 'invalid_union' ? `must be one of ${typeNames}` : 'must be a map, like { type: files, root: ./docs }',
})

export const providersSchema = z.preprocess(
  (providers: Record<string, ProviderEntry>, context) => {
    // Zod would drop this key without a word.
    if (providers instanceof Object && Object.hasOwn(providers, '__proto__'))
      context.addIssue('must not have a provider named __proto__')
    return providers
  },
  z.record(
    idSchema,
    z.preprocess(asEntry, entrySchema.superRefine(checkRendition)),
    'must be a map from names to providers',
  ),
)

export type Entry = z.output<typeof entrySchema>
export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>
