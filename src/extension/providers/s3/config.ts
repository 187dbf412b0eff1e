import { z } from 'zod'
import { isPlainPath } from '../../access/paths.js'
import { credentialFields, flag, httpUrl, settingsFields } from '../../config-values.js'

/** Servers and proxies differ in what they make of `.`, `..`, `//` and `\`, and no URL holds half a surrogate pair. */
export const isPlainKey = (key: string): boolean => isPlainPath(key) && !/[\\\p{Cs}]/u.test(key)

export const endpointSchema = httpUrl.refine(
  (url) => !URL.canParse(url) || new URL(url).href === `${new URL(url).origin}/`,
  'must be only a host, like https://s3.example.com: name the bucket in "bucket"',
)

export const regionSchema = z.string().regex(/^[\w-]{1,63}$/, 'must be a region, like eu-west-1')

const secret = credentialFields.token

export const s3Schema = z
  .strictObject({
    type: z.literal('s3'),
    ...settingsFields,
    bucket: z.string().regex(/^[a-z0-9][\w.-]{1,254}$/i, 'must be the name of a bucket alone, like company-docs'),
    prefix: z
      .string()
      .refine((prefix) => !prefix || isPlainKey(prefix.replace(/\/$/, '')), 'must be a folder, like policies/2026/')
      .optional(),
    endpoint: endpointSchema.optional(),
    region: regionSchema.optional(),
    pathStyle: flag.optional(),
    accessKeyId: secret,
    secretAccessKey: secret,
    sessionToken: secret,
  })
  .superRefine((entry, context) => {
    const given = (['accessKeyId', 'secretAccessKey', 'sessionToken'] as const).find((key) => entry[key])
    for (const key of ['accessKeyId', 'secretAccessKey'] as const)
      if (given && !entry[key]) context.addIssue({ code: 'custom', path: [key], message: `is required with ${given}` })
  })
