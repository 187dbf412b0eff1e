// What the configuration file and `createGateway` have in common.
import { z } from 'zod'
import { providersSchema } from '../extension/config.js'
import { isDatabase } from '../extension/config-values.js'
import { limits } from '../protocol/limits.js'
import { isTimezone, mistakeIn } from '../watch/schedule.js'

/** A value from the environment is text, also where a number is meant. */
const numeric = (schema: z.ZodNumber) =>
  z.preprocess(
    (value: number) => (typeof value === 'string' && /^\d+(\.\d+)?$/.test(value) ? Number(value) : value),
    schema,
  )

const positive = z.int('must be a whole number').min(1, 'must be at least 1')

const SECRET = /^(whsec_)?([A-Za-z0-9+/]{4}){8,}([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$/

const webhookSchema = z.strictObject({
  url: z
    .string()
    .trim()
    .refine(
      (url) => /^https?:\/\/[^/@]+(\/|$)/i.test(url) && URL.canParse(url),
      'must be an http:// or https:// URL, without a user or password',
    ),
  secret: z
    .string()
    .trim()
    .refine(
      (secrets) => secrets.split(/\s+/).every((secret) => SECRET.test(secret)),
      'must be whsec_ and at least 24 bytes in base64, or several such with spaces between. Make one with: echo whsec_$(openssl rand -base64 32)',
    ),
})

const watchSchema = z.strictObject({
  schedule: z
    .string()
    .trim()
    .superRefine((schedule, context) => {
      const mistake = mistakeIn(schedule)
      if (mistake) context.addIssue(mistake)
    }),
  timezone: z.string().refine(isTimezone, 'must be a time zone, like Europe/Paris').default('UTC'),
  maxSweepsPerDay: numeric(positive.max(288, 'must be at most 288')).default(288),
  webhook: webhookSchema,
})

export const settingsSchema = z.strictObject({
  database: z
    .string()
    .trim()
    .refine(
      (database) => database !== '' && isDatabase(database),
      'must be the path of a SQLite file, or a postgres:// URL',
    )
    .default('./data/recheck.db'),
  deadlineMs: numeric(positive.max(limits.maxDeadlineMs, 'may be lowered from 3000, never raised')).default(
    limits.maxDeadlineMs,
  ),
  providers: providersSchema.default({}),
  killSwitch: z
    .strictObject({
      burst: numeric(positive),
      windowMs: numeric(positive),
      ratio: numeric(z.number().gt(0, 'must be above 0').max(1, 'must be at most 1')),
    })
    .optional(),
  ledger: z.strictObject({ keyFile: z.string().trim().min(1, 'must be the path of a file').optional() }).optional(),
  watch: watchSchema.optional(),
  retention: z.strictObject({ idleDays: numeric(z.number().gt(0, 'must be above 0')) }).optional(),
})

export type Settings = z.output<typeof settingsSchema> & {
  /** The folder that relative paths start from. */
  baseDir: string
  /** The configuration file, if the settings came from one. */
  file?: string
}
