import { z } from 'zod'
import { reasonCodes } from './reasons.js'
import { reasonCodeSchema, sourceSchema } from './shapes.js'
import { hashSchema, idSchema } from './values.js'

const MAX_DECISIONS = 100_000

const timeSchema = z.iso.datetime({ offset: true, error: 'must be a time such as 2030-01-31T09:00:00Z' })

export const incidentsQuerySchema = z.strictObject({
  since: timeSchema.optional().meta({ description: 'By default, seven days before `until`.' }),
  until: timeSchema.optional().meta({ description: 'By default, now.' }),
  reason: reasonCodeSchema.optional(),
  provider: idSchema.optional(),
  maxDecisions: z.coerce
    .number('must be a whole number')
    .int('must be a whole number')
    .min(1, 'must be at least 1')
    .max(MAX_DECISIONS, 'must be at most 100,000')
    .default(5000)
    .meta({ description: 'How many of the decisions that found a fault to read, newest first.' }),
})

const someOf = (name: z.ZodString) => z.object({ count: z.int(), newest: z.array(name) })

const harmFields = {
  denied: z.int(),
  wouldDeny: z.int(),
  filtered: z.int().meta({ description: 'Filters that reported stale outputs.' }),
  runs: someOf(idSchema),
  actors: someOf(z.string()),
  outputs: someOf(idSchema),
}

const incidentSchema = z
  .object({
    reason: z.enum(reasonCodes),
    provider: idSchema.optional(),
    source: sourceSchema.optional(),
    version: hashSchema.optional().meta({ description: 'The SHA-256 of the outdated version.' }),
    actor: z.string().optional(),
    firstAt: z.iso.datetime(),
    lastAt: z.iso.datetime(),
    decision: z.string().meta({ description: 'The id of the newest decision that found it.' }),
    ...harmFields,
  })
  .meta({ id: 'Incident' })

const sumSchema = z.object({ incidents: z.int(), ...harmFields })

export const incidentReportSchema = z
  .object({
    since: z.iso.datetime(),
    until: z.iso.datetime(),
    complete: z.boolean().meta({ description: 'If false, the report reached its bound, and `since` says where.' }),
    total: sumSchema,
    byReason: z.array(sumSchema.extend({ reason: z.enum(reasonCodes) })),
    byProvider: z.array(sumSchema.extend({ provider: idSchema })),
    incidents: z.array(incidentSchema).meta({ description: 'Up to 200, those that hit the most outputs first.' }),
  })
  .meta({ id: 'IncidentReport' })

export type IncidentsQuery = z.output<typeof incidentsQuerySchema>
export type Incident = z.output<typeof incidentSchema>
export type IncidentSum = z.output<typeof sumSchema>
export type IncidentReport = z.output<typeof incidentReportSchema>
