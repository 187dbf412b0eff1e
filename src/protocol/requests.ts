import { z } from 'zod'
import { limits } from './limits.js'
import {
  consumerSchema,
  itemFields,
  onChangeSchema,
  projectSchema,
  refSchema,
  roleSchema,
  runSchema,
  sourceSchema,
  useSchema,
  usesSchema,
} from './shapes.js'
import { hashSchema, idSchema, labelsSchema, listOf, pageLimit, textSchema, unicodeSchema } from './values.js'

/** A field that a manifest entry lacks is the receipt gate's to refuse (422), not the parser's (400). */
const receiptField = (field: z.ZodString) =>
  z.preprocess((value) => (value === null || value === '' ? undefined : value), field.optional()).optional()

const offeredEntry = { provider: receiptField(idSchema), id: receiptField(textSchema) }

const includedEntry = z
  .strictObject({
    ...itemFields,
    ...offeredEntry,
    revision: receiptField(textSchema),
    sourceHash: receiptField(hashSchema),
    inputSha256: receiptField(hashSchema),
  })
  .meta({ description: 'An Item. Without provider, id, revision, sourceHash or inputSha256 it is receipt_rejected.' })

const audience = z
  .array(textSchema)
  .max(limits.maxAudience, 'is over the limit of 100 actors')
  .optional()
  .meta({ description: 'Who is shown the output besides the actor. Each must have the right to every source.' })

const dryRun = z.boolean().optional().meta({ description: 'Erases nothing, and counts what would be lost.' })

const pageFields = {
  limit: pageLimit(
    z.coerce
      .number('must be a whole number')
      .int('must be a whole number below 2^53')
      .min(1, 'must be at least 1')
      .max(Number.MAX_SAFE_INTEGER),
  ),
  cursor: z
    .string()
    .regex(/^\d{1,15}$/, 'must be the `next` of an earlier page')
    .optional(),
}

/** For the OpenAPI document: a request with `onChange: 'reread'` and such a field. */
const rereadingWith = (field: string, schema: object) => ({
  required: ['onChange', field],
  properties: { onChange: { const: 'reread' }, [field]: schema },
})

export const requests = {
  empty: z.strictObject({}),
  page: z.strictObject(pageFields),
  impact: z.strictObject({ provider: idSchema, id: textSchema, ...pageFields }),
  project: z.strictObject({
    status: projectSchema.shape.status.optional(),
    mode: projectSchema.shape.mode.optional(),
    enforce: projectSchema.shape.enforce,
  }),
  run: z.strictObject({
    id: idSchema.optional(),
    actor: textSchema,
    origin: runSchema.shape.origin.default('user'),
    labels: labelsSchema.default({}),
  }),
  resolve: z.union(
    [
      z.strictObject({ sources: listOf(refSchema), audience }),
      z.strictObject({
        audience,
        provider: idSchema,
        goal: unicodeSchema.min(1, 'must not be empty'),
        limit: z.int().min(1).max(limits.maxListEntries, 'is over the limit of 1,000 entries').default(10),
      }),
    ],
    'must be {sources} or {provider, goal, limit?}',
  ),
  step: z
    .strictObject({
      id: idSchema.optional(),
      name: textSchema,
      consumer: consumerSchema.default('prompt'),
      uses: usesSchema,
      audience,
      onChange: onChangeSchema.default('deny'),
    })
    .refine(({ onChange, consumer }) => onChange === 'deny' || consumer === 'prompt', {
      path: ['onChange'],
      error: 'may be reread only with the consumer prompt, since such a step runs on outdated input',
    })
    .meta({ not: rereadingWith('consumer', { not: { const: 'prompt' } }) }),
  read: z.strictObject({ sources: listOf(refSchema), partial: z.boolean().default(false) }),
  attempt: z.strictObject({
    id: idSchema.optional(),
    promptSha256: hashSchema,
    included: listOf(includedEntry),
    offered: listOf(z.strictObject(offeredEntry)).default([]),
    model: textSchema.optional(),
    userInputSha256: hashSchema.optional(),
  }),
  evidence: sourceSchema,
  settle: z.strictObject({ delivery: z.enum(['responded', 'failed', 'unknown']) }),
  write: z.strictObject({ source: sourceSchema, sourceHash: hashSchema.nullable() }),
  mutation: z.union(
    [z.strictObject({ sources: listOf(sourceSchema) }), z.strictObject({ provider: idSchema })],
    'must be {sources} or {provider}',
  ),
  finish: z.discriminatedUnion(
    'outcome',
    [
      z.strictObject({
        outcome: z.literal('succeeded'),
        outputSha256: hashSchema,
        cites: listOf(sourceSchema).optional(),
      }),
      z.strictObject({
        outcome: z.literal('failed'),
        seen: listOf(includedEntry).optional(),
        seenSteps: listOf(idSchema).optional(),
      }),
    ],
    'must be succeeded or failed',
  ),
  gate: z.strictObject({
    consumer: consumerSchema.default('prompt'),
    uses: usesSchema,
    step: idSchema.optional(),
    audience,
  }),
  filter: z
    .strictObject({
      uses: listOf(useSchema),
      step: idSchema.optional(),
      audience,
      onChange: onChangeSchema.default('deny'),
    })
    .refine(({ onChange, step }) => onChange === 'deny' || step === undefined, {
      path: ['onChange'],
      error: "may be reread only without step: only a step's start admits what has changed",
    })
    .meta({ not: rereadingWith('step', {}) }),
  discard: z.strictObject({ steps: listOf(idSchema) }),
  revocation: z.union(
    [z.strictObject({ source: sourceSchema }), z.strictObject({ actor: textSchema })],
    'must be {source} or {actor}',
  ),
  erase: z.union(
    [
      z.strictObject({ actor: textSchema, dryRun }),
      z.strictObject({ idleBefore: z.iso.datetime({ offset: true }), dryRun }),
    ],
    'must be {actor} or {idleBefore}, an RFC 3339 time',
  ),
  key: z.strictObject({ role: roleSchema, projects: listOf(idSchema).min(1, 'must not be empty').optional() }),
}

/** A request after parsing, with its defaults filled in. */
export type Parsed<Name extends keyof typeof requests> = z.output<(typeof requests)[Name]>
