// One try at sending a message, as standardwebhooks.com specifies.
import { Webhook } from 'standardwebhooks'
import { proxyErrorIn } from '../network/proxy/tunnel.js'
import type { Message } from '../store/queries/watch.js'

const TIMEOUT_MS = 15_000

export interface Destination {
  url: string
  /** `whsec_` and base64. During a rotation there are several, with spaces between. */
  secret: string
}

export interface SendFailure {
  /** The URL may hold a secret, so this never quotes it. */
  cause: string
  status?: number
  retryAfter?: string | undefined
}

function headersFor(secrets: string, { id, payload }: Message): Record<string, string> {
  const sentAt = new Date()
  const signatures = secrets.split(/\s+/).map((secret) => new Webhook(secret).sign(id, sentAt, payload))
  return {
    'content-type': 'application/json',
    'user-agent': 'source-recheck',
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(sentAt.getTime() / 1000)),
    'webhook-signature': signatures.join(' '),
  }
}

/** It follows no redirect, which would let the receiver choose another destination. */
export async function send(
  destination: Destination,
  message: Message,
  stopping: AbortSignal,
): Promise<SendFailure | undefined> {
  const url = new URL(destination.url)
  const pool = (await import('../network/proxy/pool.js')).openHttpPool(url, TIMEOUT_MS)
  const hangUp = () => void pool.destroy()
  const timer = setTimeout(hangUp, TIMEOUT_MS)
  stopping.addEventListener('abort', hangUp)
  try {
    stopping.throwIfAborted()
    const {
      statusCode: status,
      headers,
      body,
    } = await pool.request({
      method: 'POST',
      path: url.pathname + url.search,
      headers: headersFor(destination.secret, message),
      body: message.payload,
    })
    body.on('error', () => {}).destroy()
    const [retryAfter] = [headers['retry-after']].flat()
    return status >= 200 && status < 300 ? undefined : { cause: `status ${status}`, status, retryAfter }
  } catch (error) {
    if (pool.destroyed) return { cause: 'no answer in time' }
    return { cause: proxyErrorIn(error)?.message ?? (error as { code?: string }).code ?? 'no connection' }
  } finally {
    clearTimeout(timer)
    stopping.removeEventListener('abort', hangUp)
    hangUp()
  }
}
