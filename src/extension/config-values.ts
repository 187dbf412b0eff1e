import { z } from 'zod'
import { limits } from '../protocol/limits.js'
import { idSchema } from '../protocol/values.js'

export const filled = z.string().min(1, 'must not be empty')

// `${NAME}` always expands to text, so numbers and flags may arrive as text.
function count(max: number) {
  const message = `must be a whole number from 1 to ${max.toLocaleString('en')}`
  return z.preprocess(
    (value: number | string) => (typeof value === 'string' && /^\d+$/.test(value) ? Number(value) : value),
    z.int(message).min(1, message).max(max, message),
  )
}

export const flag = z.preprocess(
  (value: boolean | string) => (value === 'true' ? true : value === 'false' ? false : value),
  z.boolean('must be true or false'),
)

const pointers = z.array(
  z.string().regex(/^(\/([^~/]|~[01])*)+$/, 'must be a JSON Pointer, like /lines/*/sku'),
  'must be a list of JSON Pointers, like [/id, /lines/*/sku]',
)

export const httpUrl = z.string().superRefine((text, context) => {
  const url = URL.canParse(text) ? new URL(text) : undefined
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:')
    context.addIssue('must be a URL that starts with http:// or https://')
  else if (url.username || url.password) context.addIssue('must not hold a user or password: use token or headers')
})

export const isPostgresUrl = (database: string): boolean => /^postgres(ql)?:\/\//.test(database)

/** Any other way to name a server would be taken for the path of a SQLite file, and printed with its password. */
export const isDatabase = (database: string): boolean =>
  isPostgresUrl(database) || !/:\/\/|\b(password|pwd)\s*=|^[^:/\\]+:[^\\/].*@/i.test(database)

/** Text that people write without quotes, like a port among a command's arguments. */
export const word = z.union([z.string(), z.int(), z.boolean()], 'must be text: put quotes around it').transform(String)

/** Reports each of `keys` that is set. */
export function refuse<Entry>(context: z.RefinementCtx, entry: Entry, keys: (keyof Entry)[], message: string): void {
  for (const key of keys) if (entry[key]) context.addIssue({ code: 'custom', path: [key], message })
}

export const headerName = z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'is not the name of a header')

const headerValue = filled.regex(/^[\t\x20-\x7e]*$/, 'must be printable ASCII, on one line')

export const credentialFields = {
  // A secret that was read from a file often ends in a line break.
  token: z.string().trim().pipe(headerValue).optional(),
  headers: z.record(headerName, word.pipe(headerValue)).optional(),
}

const authzenSchema = z.strictObject({
  type: z.literal('authzen'),
  url: httpUrl,
  action: filled.default('read'),
  subjectType: filled.default('user'),
  resourceType: filled.default('document'),
  // Cerbos takes no more than 50 resources in a request, unless it is told to.
  batchSize: count(limits.maxGateSources).default(50),
  ...credentialFields,
})

export type AuthzenSettings = z.output<typeof authzenSchema>

const accessSchema = z.union(
  [
    filled,
    z.discriminatedUnion(
      'type',
      [authzenSchema, z.strictObject({ type: z.literal('module'), path: filled })],
      'must be authzen or module',
    ),
  ],
  'must be the path of a file, or a map like { type: authzen, url: "http://127.0.0.1:3592" }',
)

/** The keys that every provider takes. */
export const settingsFields = {
  projects: z.array(idSchema, 'must be a list of projects, like [default]').optional(),
  batchSize: count(limits.maxGateSources).default(1000),
  access: accessSchema.optional(),
  maxConcurrent: count(limits.maxGateSources).optional(),
  match: z.enum(['exact', 'passage', 'access'], 'must be exact, passage or access').default('exact'),
  writable: flag.default(false),
  extract: flag.optional(),
  pick: pointers.min(1, 'must not be empty').optional(),
  omit: pointers.optional(),
}
