import { z } from 'zod'
import { credentialFields, filled, flag, headerName, httpUrl, settingsFields } from '../../config-values.js'
import { checkCredentials } from '../../credentials/config.js'

const AGE = 'must be a whole number of seconds, or "any"'

// `${NAME}` always expands to text, so the number may arrive as text.
const maxAge = z.union([z.int().min(0, AGE), z.string().regex(/^\d+$/, AGE).transform(Number), z.literal('any')], AGE)

const mediaType = z
  .string()
  .regex(/^[\w.+-]+\/[\w.+-]+$/, 'must be a media type, like application/json')
  .toLowerCase()

const host = z
  .string()
  .regex(
    /^((\*\.)?[\w-]+(\.[\w-]+)*|\[[\da-fA-F:]+\])(:\d{1,5})?$/,
    'must be a host, like files.example.com or "*.example.com"',
  )
  .toLowerCase()

export const webSchema = z
  .strictObject({
    type: z.literal('web'),
    ...settingsFields,
    url: httpUrl.refine((url) => !/[?#]/.test(url), 'must not have a query or a fragment'),
    ...credentialFields,
    credentials: filled.optional(),
    redirectHosts: z.array(host, 'must be a list of hosts, like [files.example.com]').optional(),
    selector: z
      .string('must be text: put quotes around a selector that starts with # or [')
      .min(1, 'must not be empty')
      .optional(),
    readWhole: z.array(mediaType, 'must be a list of media types, like [application/json]').optional(),
    actorHeader: headerName.optional(),
    sameForAll: flag.optional(),
    maxAgeSeconds: maxAge.optional(),
    refusalTexts: z.array(filled, 'must be a list of texts, like ["Please sign in"]').optional(),
  })
  .superRefine(checkCredentials)

export function webWarnings({ match, refusalTexts, maxAgeSeconds }: z.output<typeof webSchema>): string[] {
  const age = maxAgeSeconds === 'any' ? 'as long as a cache keeps its copy' : `up to ${maxAgeSeconds} seconds`
  const warnings = [
    match === 'access' &&
      !refusalTexts &&
      'With match: access, a refusal that the site sends with status 200 can pass as a right. List its words in "refusalTexts", or set that to [] if the site sends none.',
    maxAgeSeconds &&
      `An edit or a lost right can go unnoticed for ${age}. Point "url" past the cache, and remove "maxAgeSeconds".`,
  ]
  return warnings.filter((warning) => typeof warning === 'string')
}
