import { z } from 'zod'
import { limits } from '../../protocol/limits.js'
import { rangeSchema } from '../../protocol/shapes.js'
import { hashSchema, textSchema, unicodeSchema } from '../../protocol/values.js'
import { invalid } from '../driver.js'
import type { SearchResult } from '../reader.js'

const candidateSchema = z
  .object({
    id: textSchema,
    range: rangeSchema.nullish(),
    quote: unicodeSchema.min(1).nullish(),
    sourceHash: hashSchema.nullish(),
  })
  .refine(({ range, quote }) => !(range && quote))

const firstOf = <Entry extends z.ZodType>(entry: Entry) =>
  z.preprocess((list) => (Array.isArray(list) ? list.slice(0, limits.maxListEntries) : list), z.array(entry).nullish())

const replySchema = z
  .object({
    candidates: firstOf(candidateSchema).optional(),
    references: firstOf(z.object({ id: textSchema })).optional(),
  })
  .refine(({ candidates, references }) => candidates !== undefined || references !== undefined)

/** Validates a reply to `resolve`. A provider can name only its own sources. */
export function readSearchReply(reply: unknown, provider: string, limit: number): SearchResult & { ok: true } {
  const { data } = replySchema.safeParse(reply)
  if (!data) throw invalid('to a search is not {candidates: [{id, range or quote}], references: [{id}]}')
  const candidates = (data.candidates ?? []).slice(0, limit).map(({ id, range, quote, sourceHash }) => ({
    provider,
    id,
    ...(range && { range }),
    ...(quote && { quote }),
    ...(sourceHash && { sourceHash }),
  }))
  const referenced = new Set(data.references?.map(({ id }) => id))
  return { ok: true, candidates, references: [...referenced].map((id) => ({ provider, id })) }
}
