import type { EntryOf } from '../../config.js'
import { actorKey } from '../../credentials/tokens.js'
import type { Place } from '../../driver.js'
import type { Asker } from '../../reader.js'
import { Connection } from './connection.js'
import { transportsFor } from './transport.js'

/** More than the calls that may be under way, so that one is always idle, and more than the largest audience. */
const MAX_SESSIONS = 256
const IDLE_MS = 5 * 60_000

interface Held {
  connection: Connection
  actor: string
  users: number
  idleTimer: NodeJS.Timeout
}

/**
 * One connection for all, or with `credentials` one for each actor and token. A server may bind rights to a session
 * when it begins, so a session never sees a second token.
 */
export class Connections {
  readonly #connect: (token?: string) => Connection
  readonly #shared: Connection | undefined
  /** The least recently used comes first. */
  readonly #held = new Map<string, Held>()

  constructor(entry: EntryOf<'mcp'>, place: Place) {
    const transportFor = transportsFor(entry, place)
    this.#connect = (token) => new Connection(entry, () => transportFor(token))
    this.#shared = entry.credentials ? undefined : this.#connect()
    // Each request reports a failure to start.
    this.#shared?.session().catch(() => {})
  }

  async use<Result>(asker: Asker, token: string | undefined, task: (connection: Connection) => Promise<Result>) {
    if (this.#shared) return task(this.#shared)
    const actor = actorKey(asker)
    const key = actor + token
    const held = this.#held.get(key) ?? this.#open(key, actor, token)
    this.#held.delete(key)
    this.#held.set(key, held)
    held.users++
    try {
      return await task(held.connection)
    } finally {
      held.users--
      held.idleTimer.refresh()
    }
  }

  close(): Promise<unknown> {
    return Promise.all([this.#shared?.close(), ...[...this.#held.values()].map(({ connection }) => connection.close())])
  }

  #open(key: string, actor: string, token: string | undefined): Held {
    for (const [other, held] of this.#held) if (held.actor === actor) this.#endIfIdle(other)
    for (const other of this.#held.keys()) if (this.#held.size >= MAX_SESSIONS) this.#endIfIdle(other)
    const idleTimer = setTimeout(() => this.#endIfIdle(key), IDLE_MS).unref()
    return { connection: this.#connect(token), actor, users: 0, idleTimer }
  }

  #endIfIdle(key: string): void {
    const held = this.#held.get(key)
    if (held?.users !== 0) return
    this.#held.delete(key)
    clearTimeout(held.idleTimer)
    held.connection.close().catch(() => {})
  }
}
