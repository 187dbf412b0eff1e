import type { EventEmitter } from 'node:events'
import type { EntryOf } from '../../config.js'
import { type DriverContext, failure, type Outcome, outcomes, type ProviderDriver } from '../../driver.js'
import type { Failure } from '../../reader.js'
import { Collector } from '../../reading/collector.js'
import { NO_CACHE } from '../caches.js'
import { bearerOf, credentialHeaders, poolFor, release, withHangUp } from '../outbound.js'
import { addressOf, baseOf, idOf, mayFollow } from './address.js'
import { mediaTypeOf } from './body.js'
import { OtherHosts } from './other-hosts.js'
import { signInRefusal } from './refusals.js'
import { interpret, type Page } from './reply.js'
import { leadsToSignIn } from './sign-in.js'

const MAX_REDIRECTS = 5

const badRedirect = failure('source_unreadable', 'The site redirects this source to an address that is not valid.')
const redirectLoop = failure('source_unreadable', `The site redirects this source more than ${MAX_REDIRECTS} times.`)
const redirectedAway = failure('source_forbidden', `The site redirects this source out of the provider's "url".`)
const refusedElsewhere = failure(
  'provider_unavailable',
  'The site redirects this source to a host that refuses the request.',
)

const isRefusal = (status: number, { code }: Failure): boolean =>
  status === 401 || status === 403 || code === 'source_forbidden' || code === 'credentials_required'

const ANONYMOUS_HEADERS = { 'user-agent': 'source-recheck', 'accept-encoding': 'identity', ...NO_CACHE }

/** Makes the outcome of a page from all of its body. Without one, the body is the source. */
export type ReadPage = (
  body: Collector,
  page: { id: string; contentType: string },
  context: DriverContext,
) => Promise<Outcome>

interface Request {
  id: string
  headers: Record<string, string>
  content: boolean
  signal: EventEmitter
  /** Collects the id of each redirect's target. */
  redirects: string[]
}

export function openWeb(entry: EntryOf<'web'>, readPage?: ReadPage): ProviderDriver {
  const base = baseOf(entry.url)
  const pool = poolFor(base)
  const otherHosts = new OtherHosts(base, entry.redirectHosts)
  const fixedHeaders = {
    'user-agent': 'source-recheck',
    ...credentialHeaders(entry),
    'accept-encoding': 'identity',
    ...NO_CACHE,
  }

  async function readBody(id: string, { body, contentType }: Page, context: DriverContext): Promise<Outcome> {
    const collector = readPage ? new Collector(context, true) : new Collector(context)
    const refusal = 'ok' in body ? body : (context.admit(0) ?? (await body.collect(collector)))
    return (
      refusal ??
      readPage?.(collector, { id, contentType }, context) ??
      collector.digest({ id, mediaType: mediaTypeOf(contentType), contentType })
    )
  }

  async function read(
    first: URL,
    { id, headers, content, signal, redirects }: Request,
    context: DriverContext,
  ): Promise<Outcome> {
    let url = first
    // For good: another host must not be able to send the token back to a page of its choice.
    let isAnonymous = false
    for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
      const startedMs = performance.now()
      const response = await (url.origin === base.origin ? pool : otherHosts.poolFor(url)).request({
        method: 'GET',
        path: url.pathname + url.search,
        headers: isAnonymous ? ANONYMOUS_HEADERS : headers,
        signal,
      })
      try {
        const asked = { first, url, content, waitedMs: performance.now() - startedMs, isAnonymous }
        const reply = await interpret(response, asked, entry)
        // A host that does not know the actor says nothing of the actor's rights or token.
        if ('ok' in reply) return isAnonymous && isRefusal(response.statusCode, reply) ? refusedElsewhere : reply
        if ('body' in reply) return content ? await readBody(id, reply, context) : outcomes.ok
        if (!reply.target) return badRedirect
        if (!reply.isPermanent && leadsToSignIn(url, reply.target))
          return isAnonymous ? refusedElsewhere : signInRefusal(entry)
        url = reply.target
        if (mayFollow(base, url)) redirects.push(idOf(base, url))
        else if (otherHosts.admits(url)) isAnonymous = true
        else return redirectedAway
      } finally {
        release(response)
      }
    }
    return redirectLoop
  }

  return {
    recheck({ actor, sources }, context) {
      const headers: Record<string, string> = { ...fixedHeaders, ...context.traceHeaders, ...bearerOf(context) }
      if (entry.actorHeader) headers[entry.actorHeader.toLowerCase()] = headerSafe(actor)
      return Promise.all(
        sources.map(async ({ id, content }) => {
          const url = addressOf(base, id)
          if (!url) return outcomes.forbidden
          const redirects: string[] = []
          const outcome = await withHangUp(context.signal, (signal) =>
            read(url, { id, headers, content, signal, redirects }, context),
          )
          return entry.access && redirects.length > 0 ? { ...outcome, redirects } : outcome
        }),
      )
    },
    close: () => Promise.all([pool.destroy(), otherHosts.close()]),
  }
}

/** Servers trim spaces, so they are encoded too: no two actors may arrive as one. */
const headerSafe = (actor: string): string => actor.replace(/[^\x21-\x24\x26-\x7e]/gu, encodeURIComponent)
