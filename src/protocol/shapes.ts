// The schemas of the shapes in types.ts. A test holds the two equal.
import { z } from 'zod'
import { reasonCodes } from './reasons.js'
import type { Source } from './types.js'
import { hashSchema, idSchema, listOf, textSchema, unicodeSchema } from './values.js'

const timeSchema = z.iso.datetime()

const offsetFrom = (min: number) => z.int('must be a whole number below 2^53').min(min).max(Number.MAX_SAFE_INTEGER)

export const rangeSchema = z
  .strictObject({ start: offsetFrom(0), end: offsetFrom(1) })
  .refine(({ start, end }) => start < end, 'must end after its start')
  .meta({ id: 'Range', description: 'UTF-8 byte offsets; the end is exclusive, and after the start.' })

const sourceFields = { provider: idSchema, id: textSchema }

export const sourceSchema = z.strictObject(sourceFields).meta({ id: 'Source' })

/** One string for a source, for maps and sets. A provider's name holds no space. */
export const sourceKey = ({ provider, id }: Source): string => `${provider} ${id}`

const passageSchema = z
  .string()
  .regex(/^(\d{1,10}\.){4}[012]\.[0-9a-f]{64}$/, 'must be as an item had it')
  .meta({ description: 'Under match: passage, how to find the lines around the range in a later version. Opaque.' })

export const refSchema = z
  .strictObject({
    ...sourceFields,
    range: rangeSchema.optional(),
    quote: unicodeSchema.min(1, 'must not be empty').optional(),
    sourceHash: hashSchema.optional(),
    passage: passageSchema.optional(),
  })
  .refine(({ range, quote }) => range === undefined || quote === undefined, 'takes range or quote, not both')
  .meta({ id: 'Ref', not: { required: ['range', 'quote'] } })

export const itemFields = {
  ...sourceFields,
  revision: textSchema,
  sourceHash: hashSchema,
  inputSha256: hashSchema,
  range: rangeSchema.optional(),
  passage: passageSchema.optional(),
  text: z.string().optional(),
  base64: z.string().optional(),
  mediaType: z.string().optional(),
}
export const itemSchema = z.strictObject(itemFields).meta({ id: 'Item' })

export const useSchema = z
  .union(
    [
      z.strictObject({ step: idSchema, outputSha256: hashSchema.optional() }),
      z.strictObject({ name: textSchema, outputSha256: hashSchema }),
      z
        .strictObject({ step: idSchema, unfinished: z.literal(true) })
        .meta({ description: 'The lineage of a step that may be open or failed, without its output.' }),
    ],
    'must be {step, outputSha256?}, {name, outputSha256} or {step, unfinished: true}',
  )
  .meta({ id: 'Use' })

export const usesSchema = z.union([listOf(useSchema), z.literal('all')], 'must be a list of uses, or "all"')

export const consumerSchema = z.enum(['prompt', 'judge', 'interpolation', 'blackboard', 'resume', 'recall', 'tool'])

export const onChangeSchema = z.enum(['deny', 'reread'], 'must be deny or reread')

export const reasonSchema = z
  .object({
    code: z.enum(reasonCodes),
    source: sourceSchema.optional(),
    steps: z.array(idSchema).optional(),
    actor: z.string().optional(),
    detail: z.string(),
  })
  .meta({ id: 'Reason' })

export const verdictSchema = z.enum(['allow', 'deny', 'would_deny'])

export const excuseSchema = z
  .object({ source: sourceSchema, by: z.enum(['passage', 'reread', 'own_edit']) })
  .meta({ id: 'Excuse', description: 'A source that has changed, and why that did not count.' })

export const decisionSchema = z
  .object({
    id: z.string().nullable(),
    verdict: verdictSchema,
    consumer: consumerSchema,
    checkedSources: z.int(),
    reasons: z.array(reasonSchema),
    redo: z.array(z.object({ step: idSchema, name: z.string() })),
    drop: z.array(idSchema),
    durationMs: z.int(),
    notices: z.array(reasonSchema).optional(),
    dropped: z.array(idSchema).optional().meta({
      description: 'The steps whose outputs a filter found stale. Unlike `drop`, it is no advice to discard them.',
    }),
    excused: z.array(excuseSchema).optional(),
    audience: z.array(z.string()).optional(),
    run: idSchema.optional(),
    step: idSchema.optional(),
    createdAt: timeSchema.optional(),
  })
  .meta({ id: 'Decision' })

export const reasonCodeSchema = z.enum(reasonCodes, 'must be the code of a reason, such as source_forbidden')

export const projectSchema = z
  .object({
    id: idSchema,
    status: z.enum(['active', 'archived']),
    mode: z.enum(['enforce', 'observe']),
    epoch: z.int(),
    enforce: listOf(reasonCodeSchema).optional(),
  })
  .meta({ id: 'Project' })

export const runSchema = z
  .object({
    id: idSchema,
    actor: z.string(),
    origin: z.enum(['user', 'automated']),
    status: z.enum(['running', 'ended', 'halted']),
    labels: z.record(z.string(), z.string()),
    createdAt: timeSchema,
  })
  .meta({ id: 'Run' })

export const stepSchema = z
  .object({
    id: idSchema,
    run: idSchema,
    name: z.string(),
    status: z.enum(['open', 'succeeded', 'failed', 'unbound', 'discarded']),
    outputSha256: hashSchema.optional(),
    drift: z.number().optional(),
    onChange: z.literal('reread').optional(),
    audience: z.array(z.string()).optional(),
    createdAt: timeSchema,
  })
  .meta({ id: 'Step' })

export const attemptSchema = z
  .object({
    id: idSchema,
    step: idSchema,
    delivery: z.enum(['attempted', 'responded', 'failed', 'unknown']),
    promptSha256: hashSchema,
    model: z.string().optional(),
    userInputSha256: hashSchema.optional(),
    included: z.array(itemSchema),
    offered: z.array(sourceSchema),
    evidence: z.array(itemSchema),
  })
  .meta({ id: 'Attempt' })

export const writeSchema = z
  .object({ step: idSchema, source: sourceSchema, from: hashSchema.nullable(), sourceHash: hashSchema.nullable() })
  .meta({ id: 'Write', description: 'A link from the version that stood to the one announced; null is no version.' })

export const mutationSchema = z
  .object({ id: idSchema, step: idSchema, sources: z.array(sourceSchema) })
  .meta({ id: 'Mutation', description: "Until it is ended, a change of one of its sources is the step's own edit." })

export const revocationSchema = z
  .object({ id: idSchema, source: sourceSchema.optional(), actor: z.string().optional(), createdAt: timeSchema })
  .meta({ id: 'Revocation' })

export const roleSchema = z.enum(['viewer', 'engine', 'admin'])

export const keySchema = z
  .object({ id: idSchema, role: roleSchema, projects: z.array(idSchema).optional(), createdAt: timeSchema })
  .meta({ id: 'Key' })
