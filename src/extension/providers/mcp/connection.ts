import { createRequire } from 'node:module'
import { setTimeout as sleep } from 'node:timers/promises'
import { Client, SdkErrorCode, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client'
import type { EntryOf } from '../../config.js'
import { errorCode, ProviderError, unavailable } from '../../driver.js'
import { proxyError } from '../outbound.js'
import type { Call } from './transport.js'

const { version } = createRequire(import.meta.url)('source-recheck/package.json')

/** Long enough for `npx` to install a server. Gates that come meanwhile are denied at their own deadline. */
const CONNECT_TIMEOUT_MS = 30_000
const PING_TIMEOUT_MS = 5000
const GOODBYE_TIMEOUT_MS = 1000
const RESTART_INTERVAL_MS = 250

export interface Session {
  client: Client
  calls: Set<Call>
  isClosed: boolean
  isPinging: boolean
}

/** The connection to one server. It is made again, on the next request, whenever it is lost. */
export class Connection {
  #session: Promise<Session> | undefined
  #client: Client | undefined
  #startedMs = Number.NEGATIVE_INFINITY
  #isClosed = false

  constructor(
    private readonly entry: EntryOf<'mcp'>,
    private readonly makeTransport: () => Transport,
  ) {}

  session(): Promise<Session> {
    this.#session ??= this.#start().catch((error) => {
      this.#session = undefined
      if (error instanceof ProviderError) throw error
      const fix = this.entry.url ? 'Start it, or correct its url or token.' : 'Run its command by hand to see why.'
      throw proxyError(error) ?? unavailable("The MCP server can't be reached.", fix)
    })
    return this.#session
  }

  drop(session: Session): void {
    if (session.isClosed) return
    session.isClosed = true
    this.#session = undefined
    session.client.close().catch(() => {})
  }

  /** After a request went unanswered: a server that answers nothing at all is replaced. */
  async dropIfSilent(session: Session): Promise<void> {
    if (session.isPinging) return
    session.isPinging = true
    const { client } = session
    // Revision 2026-07-28 has no ping, but each of its servers must answer server/discover.
    const ping = client.getProtocolEra() === 'modern' ? 'discover' : 'ping'
    await client[ping]({ timeout: PING_TIMEOUT_MS }).catch((error) => {
      if (errorCode(error) === SdkErrorCode.RequestTimeout) this.drop(session)
    })
    session.isPinging = false
  }

  async close(): Promise<void> {
    this.#isClosed = true
    const transport = this.#client?.transport
    // A server keeps a session that it is not told to end.
    if (transport instanceof StreamableHTTPClientTransport)
      await Promise.race([
        transport.terminateSession().catch(() => {}),
        sleep(GOODBYE_TIMEOUT_MS, undefined, { ref: false }),
      ])
    await this.#client?.close()
  }

  async #start(): Promise<Session> {
    await sleep(Math.max(0, this.#startedMs + RESTART_INTERVAL_MS - performance.now()))
    this.#startedMs = performance.now()
    // Nearly every server takes the older handshake, and asking first would start a command twice.
    const client = await this.#connect('legacy').catch((error) =>
      error instanceof ProviderError ? Promise.reject(error) : this.#connect('auto'),
    )
    const session: Session = { client, calls: new Set(), isClosed: false, isPinging: false }
    client.onclose = () => this.drop(session)
    client.onerror = ({ message }) => {
      if (!message.startsWith('ReadBuffer exceeded')) return
      this.drop(session)
      for (const call of session.calls) {
        // The message that was too large can't be matched to its request, unless there is only one.
        call.isTooLarge = session.calls.size === 1
        call.controller.abort()
      }
    }
    return session
  }

  async #connect(mode: 'legacy' | 'auto'): Promise<Client> {
    if (this.#isClosed) throw unavailable('The gateway is stopping.')
    const client = new Client({ name: 'source-recheck', version }, { versionNegotiation: { mode } })
    this.#client = client
    try {
      await client.connect(this.makeTransport(), { timeout: CONNECT_TIMEOUT_MS })
      return client
    } catch (error) {
      client.close().catch(() => {})
      // The SDK wraps what fails while it asks for a server's protocol version.
      throw error instanceof Error && error.cause instanceof ProviderError ? error.cause : error
    }
  }
}
