import type { Connection } from './database.js'

/**
 * Turns the look-ups made on one connection in one turn of the event loop into one query. Nothing is cached: the
 * query begins after the last of them was asked for.
 */
export function gathered<Row extends { uid: string }>(
  load: (connection: Connection, given: { uids: string[] }) => Promise<Row[]>,
): (connection: Connection, uid: string) => Promise<Row | undefined> {
  const waiting = new WeakMap<Connection, { uids: Set<string>; rows: Promise<Map<string, Row>> }>()

  function begin(connection: Connection) {
    const uids = new Set<string>()
    const rows = new Promise((resolve) => process.nextTick(resolve)).then(async () => {
      waiting.delete(connection)
      return new Map((await load(connection, { uids: [...uids] })).map((row) => [row.uid, row]))
    })
    waiting.set(connection, { uids, rows })
    return { uids, rows }
  }

  return async (connection, uid) => {
    const { uids, rows } = waiting.get(connection) ?? begin(connection)
    uids.add(uid)
    return (await rows).get(uid)
  }
}
