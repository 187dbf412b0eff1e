import { z } from 'zod'
import { hashSchema, pageLimit } from './values.js'

const count = (least: number) =>
  z.preprocess(
    (value) => (typeof value === 'string' && /^\d{1,15}$/.test(value) ? Number(value) : value),
    z
      .int('must be a whole number')
      .min(least, `must be at least ${least}`)
      .max(10 ** 15 - 1),
  )

export const ledgerRequests = {
  entries: z.strictObject({
    from: count(0).default(0),
    limit: pageLimit(count(1)),
  }),
  inclusion: z.strictObject({ index: count(0), size: count(1) }),
  consistency: z.strictObject({ from: count(0), to: count(1) }),
}

const entry = z.object({ index: z.int(), leaf: z.string(), body: z.string().nullable() })
const proof = z.array(hashSchema)

export const ledgerReplies = {
  keys: z.object({ keys: z.array(z.string()) }),
  checkpoint: z.string(),
  entries: z.object({ entries: z.array(entry) }),
  proof: z.object({ proof }),
  bundle: z
    .object({
      checkpoint: z.string(),
      contents: z.string().meta({ description: 'A signed note that names the step and the entries.' }),
      entries: z.array(entry.extend({ proof })),
    })
    .meta({ id: 'Bundle' }),
}

export type SealedEntry = z.output<typeof entry>
export type Bundle = z.output<typeof ledgerReplies.bundle>
