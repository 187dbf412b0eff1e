// What the configuration file and `createGateway` have in common.
import { z } from 'zod'
import { providersSchema } from '../extension/config.js'
import { limits } from '../protocol/limits.js'

/** A value from the environment is text, also where a number is meant. */
export const numeric = (schema: z.ZodNumber) =>
  z.preprocess(
    (value: number) => (typeof value === 'string' && /^\d+(\.\d+)?$/.test(value) ? Number(value) : value),
    schema,
  )

const positive = z.int('must be a whole number').min(1, 'must be at least 1')

export const settingsSchema = z.strictObject({
  database: z
    .string()
    .trim()
    .min(1, 'must be the path of a SQLite file, or a postgres:// URL')
    .default('./data/recheck.db'),
  deadlineMs: numeric(positive.max(limits.maxDeadlineMs, 'may be lowered from 3000, never raised')).default(
    limits.maxDeadlineMs,
  ),
  providers: providersSchema.default({}),
  killSwitch: z
    .strictObject({
      burst: numeric(positive.max(limits.maxListEntries, 'must be at most 1000')),
      windowMs: numeric(positive),
      ratio: numeric(z.number().gt(0, 'must be above 0').max(1, 'must be at most 1')),
    })
    .optional(),
  ledger: z.strictObject({ keyFile: z.string().trim().min(1, 'must be the path of a file').optional() }).optional(),
  retention: z.strictObject({ idleDays: numeric(z.number().gt(0, 'must be above 0')) }).optional(),
})

export type Settings = z.output<typeof settingsSchema> & {
  /** The folder that relative paths start from. */
  baseDir: string
  /** The configuration file, if the settings came from one. */
  file?: string
}
