import { z } from 'zod'
import { idSchema } from '../protocol/values.js'
import {
  credentialFields,
  filled,
  flag,
  headerName,
  httpUrl,
  isDatabase,
  isPostgresUrl,
  refuse,
  settingsFields,
  word,
} from './config-values.js'
import { isProvider, type Provider } from './provider.js'
import { selectsByIds } from './providers/sql/placeholders.js'

const filesSchema = z.strictObject({
  type: z.literal('files'),
  ...settingsFields,
  root: filled,
  access: filled.optional(),
})

const httpSchema = z.strictObject({ type: z.literal('http'), ...settingsFields, url: httpUrl, ...credentialFields })

const moduleSchema = z.strictObject({ type: z.literal('module'), ...settingsFields, path: filled })

const gitSchema = z.strictObject({
  type: z.literal('git'),
  ...settingsFields,
  repo: filled,
  ref: z
    .string('must be text: put quotes around it')
    .regex(/^(?!-)(?!.*(\.\.|@\{))[^\s\p{Cc}~^:?*[\\]+$/u, 'must be the name of a branch or tag')
    .default('HEAD'),
  access: filled.optional(),
})

const sqlSchema = z
  .strictObject({
    type: z.literal('sql'),
    ...settingsFields,
    database: filled.refine(isDatabase, 'must be a postgres:// URL or the path of a SQLite file'),
    query: filled.refine(selectsByIds, 'must select rows with "in (:ids)"'),
    actorRole: flag.optional(),
    actorSetting: z
      .string()
      .regex(/^[A-Za-z_]\w*(\.[A-Za-z_]\w*)+$/, 'must be a name with a dot, like app.actor')
      .optional(),
  })
  .superRefine((entry, context) => {
    if (!isPostgresUrl(entry.database))
      refuse(context, entry, ['actorRole', 'actorSetting'], 'needs Postgres: on SQLite, use :actor in the query')
  })

const webSchema = z.strictObject({
  type: z.literal('web'),
  ...settingsFields,
  url: httpUrl.refine((url) => !/[?#]/.test(url), 'must not have a query or a fragment'),
  ...credentialFields,
  selector: z
    .string('must be text: put quotes around a selector that starts with # or [')
    .min(1, 'must not be empty')
    .optional(),
  actorHeader: headerName.optional(),
})

const mcpSchema = z
  .strictObject({
    type: z.literal('mcp'),
    ...settingsFields,
    command: filled.optional(),
    args: z.array(word).optional(),
    env: z.record(filled, word).optional(),
    url: httpUrl.optional(),
    ...credentialFields,
    tool: filled.optional(),
    argument: filled.optional(),
    prefix: filled.optional(),
  })
  .superRefine((entry, context) => {
    const require = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message })
    if (entry.url) refuse(context, entry, ['command', 'args', 'env'], "can't be used with url")
    else if (entry.command) refuse(context, entry, ['token', 'headers'], 'needs url: give a command its secrets in env')
    else require('command', 'is required, unless there is a url')
    if (!entry.tool) refuse(context, entry, ['argument'], 'needs tool')
    else if (!entry.argument) require('argument', "is required with tool: it names the tool's argument for the id")
  })

const configuredSchemas = [filesSchema, gitSchema, sqlSchema, webSchema, mcpSchema, httpSchema, moduleSchema] as const

/** A `defineProvider` value. No file can name this type, because no file can hold a function. */
const valueSchema = z.strictObject({
  type: z.literal('value'),
  ...settingsFields,
  provider: z.custom<Provider>(isProvider, 'must be made by defineProvider'),
})

type Settings = z.input<z.ZodObject<typeof settingsFields>>

/** A provider as it is configured, or a `defineProvider` value, with settings as `{ ...provider, writable: true }`. */
export type ProviderEntry = z.input<(typeof configuredSchemas)[number]> | (Provider & Settings)

function asEntry(entry: ProviderEntry): unknown {
  if (!isProvider(entry)) return entry
  const { projects, batchSize, match, writable }: Settings = entry
  return { type: 'value', provider: entry, projects, batchSize, match, writable }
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
  z.record(idSchema, z.preprocess(asEntry, entrySchema), 'must be a map from names to providers'),
)

export type Entry = z.output<typeof entrySchema>
export type EntryOf<Type extends Entry['type']> = Extract<Entry, { type: Type }>
