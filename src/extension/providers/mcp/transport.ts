import { AsyncLocalStorage } from 'node:async_hooks'
import { StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client'
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio'
import { type Dispatcher, fetch } from 'undici'
import { withProxyVariables } from '../../../network/proxy/settings.js'
import { limits } from '../../../protocol/limits.js'
import type { EntryOf } from '../../config.js'
import { tokenRefused } from '../../credentials/tokens.js'
import type { Place, ProviderError } from '../../driver.js'
import { isThrottling, throttled } from '../../throttling/replies.js'
import { credentialHeaders, poolFor } from '../outbound.js'

/** Room for a source of the largest size, however it is escaped. The SDK holds a whole message in memory. */
const MAX_MESSAGE_BYTES = 6 * limits.maxSourceBytes + 1024 * 1024

/** One request to the server, as its transport sees it. */
export interface Call {
  controller: AbortController
  traceHeaders: Record<string, string>
  isTooLarge: boolean
}

/** The SDK gives a custom `fetch` no way to tell whose request it sends. */
export const currentCall = new AsyncLocalStorage<Call | undefined>()

/** The SDK's own errors keep no headers. */
function refusalOf(
  status: number,
  headers: Record<string, string>,
  hasActorsToken: boolean,
): ProviderError | undefined {
  if (hasActorsToken && status === 401) return tokenRefused()
  return isThrottling(status, headers) ? throttled(headers) : undefined
}

async function boundedFetch(
  dispatcher: Dispatcher,
  hasActorsToken: boolean,
  url: string | URL,
  init: RequestInit = {},
): Promise<Response> {
  const call = init.method === 'POST' ? currentCall.getStore() : undefined
  const headers = new Headers(init.headers)
  for (const [name, value] of Object.entries(call?.traceHeaders ?? {})) headers.set(name, value)
  // A notice of cancellation is sent after the abort, and must still go out.
  const signal = call && !call.controller.signal.aborted ? call.controller.signal : (init.signal ?? null)
  const response = await fetch(url, { ...(init as object), headers: [...headers], signal, dispatcher })
  const refusal = response.ok
    ? undefined
    : refusalOf(response.status, Object.fromEntries(response.headers), hasActorsToken)
  if (refusal) {
    response.body?.cancel().catch(() => {})
    throw refusal
  }
  let receivedBytes = 0
  const meter = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, stream) {
      receivedBytes += chunk.length
      if (receivedBytes <= MAX_MESSAGE_BYTES) return stream.enqueue(chunk)
      if (call) call.isTooLarge = true
      call?.controller.abort()
      stream.error(new Error('The message is too large.'))
    },
  })
  const { status, statusText, body } = response
  return new Response(body?.pipeThrough(meter), { status, statusText, headers: [...response.headers] })
}

/** Gives a function that makes a transport. Each request of one that was made with a token carries that token. */
export function transportsFor(entry: EntryOf<'mcp'>, { baseDir }: Place): (token?: string) => Transport {
  if (entry.url) {
    const url = new URL(entry.url)
    const pool = poolFor(url)
    return (token) =>
      new StreamableHTTPClientTransport(url, {
        fetch: (target, init) => boundedFetch(pool, token !== undefined, target, init),
        requestInit: { headers: credentialHeaders({ ...entry, token: token ?? entry.token }), redirect: 'error' },
      })
  }
  const { command = '', args = [], env = {} } = entry
  // What a server logs may hold the text of a source.
  return () =>
    new StdioClientTransport({
      command,
      args,
      env: withProxyVariables(env),
      cwd: baseDir,
      stderr: 'ignore',
      maxBufferSize: MAX_MESSAGE_BYTES,
    })
}
