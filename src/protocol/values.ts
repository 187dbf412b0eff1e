import { z } from 'zod'
import { limits } from './limits.js'

export const idSchema = z
  .string()
  .regex(
    /^[A-Za-z0-9][A-Za-z0-9._:@-]{0,127}$/,
    'must be 1 to 128 of A-Z a-z 0-9 . _ : @ -, and start with a letter or digit',
  )

export const hashSchema = z.string().regex(/^[0-9a-f]{64}$/, 'must be a SHA-256 as 64 lower-case hex digits')

/** Lone surrogates have no UTF-8 form, so two different strings would be stored and hashed as one. */
export const unicodeSchema = z.string().refine((text) => text.isWellFormed(), 'must be well-formed Unicode')

// The OpenAPI document can't see into a refinement, so `meta` repeats each as far as JSON Schema can say it.
const NO_NUL = '^[^\\u0000]*$'

const storableSchema = unicodeSchema
  .refine((text) => !text.includes('\0'), 'must not hold NUL')
  .refine((text) => Buffer.byteLength(text) <= limits.maxTextBytes, 'is over the limit of 1,024 bytes')
  .meta({ maxLength: limits.maxTextBytes, pattern: NO_NUL })

/** An actor, a step name, a source id or a revision. */
export const textSchema = storableSchema.min(1, 'must not be empty')

export const labelsSchema = z
  .preprocess(
    (labels, context) => {
      // Zod would drop this key without a word.
      if (labels instanceof Object && Object.hasOwn(labels, '__proto__'))
        context.addIssue('must not have a label named __proto__')
      return labels
    },
    z.record(textSchema, storableSchema),
  )
  .refine((labels) => Object.keys(labels).length <= limits.maxLabels, 'is over the limit of 32 labels')
  .meta({
    maxProperties: limits.maxLabels,
    propertyNames: { minLength: 1, maxLength: limits.maxTextBytes, pattern: NO_NUL, not: { const: '__proto__' } },
  })

/** A longer page is cut to the limit, and the caller goes on from where it ends. */
export const pageLimit = (asked: z.ZodType<number>) =>
  asked.transform((limit) => Math.min(limit, limits.maxListEntries)).default(100)

export const listOf = <Entry extends z.ZodType>(entry: Entry) =>
  z.array(entry).max(limits.maxListEntries, 'is over the limit of 1,000 entries')
