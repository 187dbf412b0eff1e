import type { EventEmitter } from 'node:events'
import type { EntryOf } from '../../config.js'
import { failure, type Origin, outcomes, type Work } from '../../origin.js'
import type { Reading } from '../../reader.js'
import type { Collector } from '../../reading/collector.js'
import { mapBounded } from '../../reading/pool.js'
import { NO_CACHE } from '../caches.js'
import { credentialHeaders, discard, poolFor, withHangUp } from '../outbound.js'
import { addressOf, mayFollow } from './address.js'
import { mediaTypeOf } from './body.js'
import { signInRefusal } from './refusals.js'
import { interpret, type Page } from './reply.js'
import { leadsToSignIn } from './sign-in.js'

const PAGES_AT_ONCE = 16
const MAX_REDIRECTS = 5

const badRedirect = failure('source_unreadable', 'The site redirects this source to an address that is not valid.')
const redirectLoop = failure('source_unreadable', `The site redirects this source more than ${MAX_REDIRECTS} times.`)
const redirectedAway = failure('source_forbidden', `The site redirects this source out of the provider's "url".`)

/** Makes a reading of a whole body. */
export type ReadPage = (body: Collector, contentType: string, work: Work) => Promise<Reading>

export const readWhole: ReadPage = (body, contentType) => body.reading({ mediaType: mediaTypeOf(contentType) })

interface Request {
  headers: Record<string, string>
  content: boolean
  signal: EventEmitter
}

export function openWeb(entry: EntryOf<'web'>, readPage = readWhole): Origin {
  const base = new URL(entry.url.replace(/\/*\s*$/, '/'))
  const pool = poolFor(base)
  const fixedHeaders = {
    'user-agent': 'source-recheck',
    ...credentialHeaders(entry),
    'accept-encoding': 'identity',
    ...NO_CACHE,
  }

  async function readBody({ body, contentType }: Page, work: Work): Promise<Reading> {
    const collected = 'ok' in body ? body : (work.admit(0) ?? (await body.collect(work)))
    return 'ok' in collected ? collected : readPage(collected, contentType, work)
  }

  async function read(first: URL, { headers, content, signal }: Request, work: Work): Promise<Reading> {
    let url = first
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const startedMs = performance.now()
      const response = await pool.request({ method: 'GET', path: url.pathname + url.search, headers, signal })
      try {
        const reply = await interpret(response, { first, url, content, waitedMs: performance.now() - startedMs }, entry)
        if ('ok' in reply) return reply
        if ('body' in reply) return content ? await readBody(reply, work) : outcomes.ok
        if (!reply.target) return badRedirect
        if (!reply.isPermanent && leadsToSignIn(url, reply.target)) return signInRefusal(entry)
        if (!mayFollow(base, reply.target)) return redirectedAway
        url = reply.target
      } finally {
        discard(response.body)
      }
    }
    return redirectLoop
  }

  return {
    recheck({ actor, sources }, work) {
      const headers: Record<string, string> = { ...fixedHeaders, ...work.traceHeaders() }
      if (entry.actorHeader) headers[entry.actorHeader.toLowerCase()] = headerSafe(actor)
      return mapBounded(sources, { width: PAGES_AT_ONCE, signal: work.signal }, async ({ id, content }) => {
        const url = addressOf(base, id)
        if (!url) return outcomes.forbidden
        return withHangUp(work.signal, (signal) => read(url, { headers, content, signal }, work))
      })
    },
    close: () => pool.destroy(),
  }
}

/** Servers trim spaces, so they are encoded too: no two actors may arrive as one. */
const headerSafe = (actor: string): string => actor.replace(/[^\x21-\x24\x26-\x7e]/gu, encodeURIComponent)
