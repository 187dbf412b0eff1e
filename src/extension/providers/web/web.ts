import type { EventEmitter } from 'node:events'
import { pipeline, type Readable, type Transform } from 'node:stream'
import { createBrotliDecompress, createUnzip } from 'node:zlib'
import type { Dispatcher } from 'undici'
import { limits } from '../../../protocol/limits.js'
import type { EntryOf } from '../../config.js'
import { failureOf, type Origin, outcomes, sourceTooLarge, type Work } from '../../origin.js'
import type { Failure, Reading } from '../../reader.js'
import { Collector } from '../../reading/collector.js'
import { pace } from '../../reading/content.js'
import { mapBounded } from '../../reading/pool.js'
import { credentialHeaders, discard, poolFor, refusedWith, withHangUp } from '../outbound.js'
import { addressOf, isBelow } from './address.js'

const PAGES_AT_ONCE = 16
const MAX_REDIRECTS = 5
const REDIRECTS = [301, 302, 303, 307, 308]

const decompressors = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['x-gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
])

type Response = Dispatcher.ResponseData

/** Makes a reading of a whole body. */
export type ReadPage = (body: Collector, contentType: string, work: Work) => Promise<Reading>

export const readWhole: ReadPage = (body, contentType) =>
  body.reading({ mediaType: /^[\w.+-]{1,127}\/[\w.+-]{1,127}/.exec(contentType)?.[0].toLowerCase() })

function refusalFor(status: number): Failure {
  if (status === 401 || status === 403 || status === 451) return outcomes.forbidden
  if (status === 404 || status === 410) return outcomes.missing
  const isFinal = status >= 400 && status < 500 && ![407, 408, 421, 423, 425, 429].includes(status)
  return isFinal ? outcomes.unreadable : failureOf(refusedWith(status))
}

async function collect({ headers, body }: Response, work: Work): Promise<Collector | Failure> {
  if (Number(headers['content-length']) > limits.maxSourceBytes) return sourceTooLarge
  const encoding = String(headers['content-encoding'] ?? 'identity').toLowerCase()
  // Some servers compress unasked, and put the time into what they compress.
  const decompress = decompressors.get(encoding)
  if (!decompress && encoding !== 'identity') return outcomes.unreadable
  const plain: Readable = decompress ? pipeline(body, decompress(), () => {}) : body
  const collector = new Collector(work)
  for await (const chunk of plain) {
    await pace(chunk.length)
    await collector.add(chunk)
    if (collector.isTooLarge) return sourceTooLarge
  }
  return collector
}

export function openWeb(entry: EntryOf<'web'>, readPage = readWhole): Origin {
  const base = new URL(entry.url.replace(/\/*\s*$/, '/'))
  const pool = poolFor(base)
  const fixedHeaders = {
    'user-agent': 'source-recheck',
    ...credentialHeaders(entry),
    'accept-encoding': 'identity',
    'cache-control': 'no-cache, no-store',
    pragma: 'no-cache',
  }

  async function get(first: URL, headers: Record<string, string>, signal: EventEmitter): Promise<Response | Failure> {
    let url = first
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const response = await pool.request({ method: 'GET', path: url.pathname + url.search, headers, signal })
      const { statusCode, headers: received } = response
      if (statusCode === 200 || statusCode === 203) return response
      discard(response.body)
      if (!REDIRECTS.includes(statusCode) || typeof received.location !== 'string') return refusalFor(statusCode)
      url = new URL(received.location, url)
      if (!isBelow(base, url)) return outcomes.forbidden
    }
    return outcomes.unreadable
  }

  async function read(response: Response | Failure, content: boolean, work: Work): Promise<Reading> {
    if ('ok' in response) return response
    try {
      if (!content) return outcomes.ok
      const body = work.admit(0) ?? (await collect(response, work))
      return 'ok' in body ? body : await readPage(body, String(response.headers['content-type'] ?? ''), work)
    } finally {
      discard(response.body)
    }
  }

  return {
    recheck({ actor, sources }, work) {
      const headers: Record<string, string> = { ...fixedHeaders, ...work.traceHeaders() }
      if (entry.actorHeader) headers[entry.actorHeader.toLowerCase()] = headerSafe(actor)
      return mapBounded(sources, { width: PAGES_AT_ONCE, signal: work.signal }, async ({ id, content }) => {
        const url = addressOf(base, id)
        if (!url) return outcomes.forbidden
        return withHangUp(work.signal, async (hangUp) => read(await get(url, headers, hangUp), content, work))
      })
    },
    close: () => pool.destroy(),
  }
}

/** Servers trim spaces, so they are encoded too: no two actors may arrive as one. */
const headerSafe = (actor: string): string => actor.replace(/[^\x21-\x24\x26-\x7e]/gu, encodeURIComponent)
