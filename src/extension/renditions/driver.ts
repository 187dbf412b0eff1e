import { untilAborted } from '../../runtime/deadline.js'
import {
  asProviderError,
  type DriverContext,
  type Found,
  failureOf,
  type Outcome,
  type ProviderDriver,
} from '../driver.js'
import { digestSource } from '../reading/digest.js'
import type { RenditionSettings } from './config.js'
import { Rendition } from './rendition.js'

type Unrendered = Required<Omit<Found, 'rendering'>>

async function digestRendition(rendition: Rendition, source: Unrendered, context: DriverContext): Promise<Outcome> {
  const { digests, size, body, described } = source
  const { id, contentType, isText } = described
  if (described.isRendered) return digestSource(body.bytes, { id, ...digests, mediaType: body.mediaType }, context)
  const rendered = rendition.of({ bytes: body.bytes, hash: digests.sourceHash, contentType, isText })
  // Bytes that wait for a process count against the pool's own bound, so that no other read waits for their memory.
  context.free(size)
  const text = await rendered
  if (!text.ok) return text
  // The driver has counted the bytes, so a source counts as the larger of the two.
  const refusal = context.admit(Math.max(0, text.bytes.length - size))
  if (refusal) return refusal
  await context.hold(text.bytes.length)
  const mediaType = text.mediaType ?? body.mediaType
  return digestSource(text.bytes, { id, sourceHash: text.hash, isText: true, mediaType }, context)
}

/**
 * Turns each source of a driver into its rendition. The driver does not wait for that: it holds no connection while a
 * document is extracted, and all the documents of a batch are under way before the deadline passes.
 */
export function withRendition(driver: ProviderDriver, settings: RenditionSettings): ProviderDriver {
  const rendition = new Rendition(settings)
  return {
    ...driver,
    async recheck(request, context) {
      function start(found: Found): Found {
        const { digests, size = 0, body, described } = found
        if (!digests || !body || !described) return found
        const rendering = digestRendition(rendition, { ok: true, digests, size, body, described }, context)
        // The driver may still check the digests of the bytes, as git does against an LFS pointer.
        return { ok: true, digests, size, rendering: rendering.catch((error) => failureOf(asProviderError(error))) }
      }
      const outcomes = await driver.recheck(request, context.forRendition(start))
      // The sources of a driver in a child process arrive only now.
      const renderings = outcomes.map((outcome) => (outcome.ok && start(outcome).rendering) || outcome)
      return untilAborted(Promise.all(renderings), context.signal)
    },
    async close() {
      rendition.close()
      await driver.close?.()
    },
  }
}
