import { DeniedError, ignore, ownDenial, RefusedError } from './errors.js'
import type { ConnectOptions, Decision } from './types.js'

const MAX_PAUSE_MS = 5000
const UNDO_TIMEOUT_MS = 1000

export interface Exchange<Reply> {
  path: string
  /** Without one it is a GET. */
  body?: object
  signal?: AbortSignal | undefined
  /** Whether a 2xx reply is the success that was asked for. It may throw on a wrong shape. */
  accepts(reply: Reply): boolean
  /** Sent once if the exchange fails after a try that the gateway may have carried out. */
  undo?: { path: string; body: object }
}

export type Send = <Reply>(exchange: Exchange<Reply>) => Promise<Reply>

type Outcome<Reply> =
  { reply: Reply } | { error: Error; retryAfterMs?: number; timedOut?: boolean; isTooSoon?: boolean }

interface Problem {
  code?: unknown
  detail?: unknown
  decision?: Decision
}

const unavailable = (detail: string, cause?: unknown) =>
  ownDenial({ code: 'gateway_unavailable', detail }, [], cause === undefined ? undefined : { cause })

function interpret<Reply>(response: Response, text: string, { accepts }: Exchange<Reply>): Outcome<Reply> {
  const { status } = response
  const retryAfterMs = Number(response.headers.get('retry-after')) * 1000 || 0
  try {
    const body = JSON.parse(text)
    if (response.ok && accepts(body)) return { reply: body }
    const { code, detail, decision }: Problem = body
    if (code === 'denied' && decision && (status === 409 || status === 503)) {
      // An origin that throttles is left alone for that long, so an earlier try would only be denied again.
      return { error: new DeniedError(decision, status === 503), retryAfterMs, isTooSoon: retryAfterMs > MAX_PAUSE_MS }
    }
    if (status >= 400 && status < 500 && code !== 'denied' && typeof code === 'string' && typeof detail === 'string') {
      return { error: new RefusedError(code, status, detail) }
    }
  } catch {
    // Not the gateway's JSON: reported below, without the body, which could hold anything.
  }
  return { error: unavailable(`The reply (HTTP ${status}) is not a gateway's answer.`), retryAfterMs }
}

/** Waits for `work`, but not past the signal: a custom `fetch` may not heed it. */
function until<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = () => reject(signal?.reason)
    if (signal?.aborted) abort()
    signal?.addEventListener('abort', abort, { once: true })
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort))
  })
}

function checked({ url, key, project = 'default', timeoutMs = 4000, retries = 2 }: ConnectOptions) {
  const base = URL.canParse(String(url)) ? new URL(url) : undefined
  if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password) {
    throw new TypeError("`url` must be the gateway's address, such as http://127.0.0.1:8787, with no password in it.")
  }
  // Checked here because the error that a bad header raises would quote the key.
  if (typeof key !== 'string' || !/^[\x20-\x7e]+$/.test(key.trim())) {
    throw new TypeError('`key` must be an API key: one line of ASCII text.')
  }
  if (typeof project !== 'string' || !/^[A-Za-z0-9]/.test(project)) throw new TypeError('`project` must be an id.')
  if (!(timeoutMs > 0 && timeoutMs < 2 ** 31)) throw new TypeError('`timeoutMs` must be a positive number.')
  if (!Number.isInteger(retries) || retries < 0) throw new TypeError('`retries` must be a whole number, 0 or more.')
  const root = `${base.origin}${base.pathname.replace(/\/+$/, '')}/v1/projects/${encodeURIComponent(project)}`
  return { root, authorization: `Bearer ${key.trim()}`, timeoutMs, retries }
}

export function createSend(options: ConnectOptions): Send {
  const { root, authorization, timeoutMs, retries } = checked(options)
  const transmit = options.fetch ?? ((request: Request) => fetch(request))

  async function tryOnce<Reply>(exchange: Exchange<Reply>, limitMs: number): Promise<Outcome<Reply>> {
    const { path, body, signal } = exchange
    signal?.throwIfAborted()
    const stop = new AbortController()
    const request = new Request(root + path, {
      method: body ? 'POST' : 'GET',
      headers: { authorization, ...(body && { 'content-type': 'application/json' }) },
      body: body && JSON.stringify(body),
      redirect: 'manual',
      signal: stop.signal,
    })
    const abort = () => stop.abort()
    const timer = setTimeout(abort, limitMs)
    signal?.addEventListener('abort', abort, { once: true })
    try {
      const response = await until(transmit(request), stop.signal)
      return interpret(response, await until(response.text(), stop.signal), exchange)
    } catch (cause) {
      signal?.throwIfAborted()
      // Read from the request, which must stay alive until here: its signal follows ours only weakly.
      if (request.signal.aborted) return { error: unavailable(`No reply within ${limitMs} ms.`), timedOut: true }
      return { error: unavailable('The gateway could not be reached.', cause) }
    } finally {
      clearTimeout(timer)
      signal?.removeEventListener('abort', abort)
    }
  }

  return async (exchange) => {
    exchange.signal?.throwIfAborted()
    let inDoubt = false
    let pause: ReturnType<typeof setTimeout> | undefined
    try {
      for (let spent = 0; ; ) {
        const outcome = await tryOnce(exchange, timeoutMs)
        if ('reply' in outcome) return outcome.reply
        const retryable = outcome.error instanceof DeniedError && outcome.error.retryable
        inDoubt ||= retryable
        if (!retryable || spent >= retries || outcome.isTooSoon) throw outcome.error
        const backoffMs = 100 * 2 ** spent * (1 + Math.random())
        // Silence is slow, so it counts twice.
        spent += outcome.timedOut ? 2 : 1
        const pauseMs = Math.min(Math.max(backoffMs, outcome.retryAfterMs ?? 0), MAX_PAUSE_MS)
        await until(new Promise((wake) => (pause = setTimeout(wake, pauseMs))), exchange.signal)
      }
    } catch (error) {
      clearTimeout(pause)
      if (exchange.undo && (inDoubt || exchange.signal?.aborted)) {
        await tryOnce({ ...exchange.undo, accepts: () => true }, Math.min(timeoutMs, UNDO_TIMEOUT_MS)).catch(ignore)
      }
      throw error
    }
  }
}
