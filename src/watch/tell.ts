// Queues a webhook message about a run. One transaction stores the message and notes what it reported, so each change
// makes one message, whichever replica sees it first.
import type { Store } from '../store/open.js'
import { findRun } from '../store/queries/runs.js'
import { saveTold, selectTold, type WatchedRun } from '../store/queries/watch.js'
import { newUid } from '../store/uid.js'

export interface Told {
  faults: string[]
  isHaltTold: boolean
}

export interface News {
  told: Told
  /** Absent when there is only something to remember. */
  event?: { type: 'output.stale' | 'run.halted'; data?: object } | undefined
}

async function readTold(connection: Store['reader'], run: string): Promise<Told> {
  const [row] = await selectTold(connection, { run })
  return { faults: row ? (JSON.parse(row.faults) as string[]) : [], isHaltTold: row?.haltTold === 1 }
}

/** `newsSince` is called again under the locks, so that neither another replica nor an erasure can come in between. */
export async function tell(store: Store, run: WatchedRun, newsSince: (told: Told) => News | undefined): Promise<void> {
  const { uid, project, id, actor, labels } = run
  if (!newsSince(await readTold(store.reader, uid))) return
  await store.write({
    project,
    locks: [{ name: `watch ${uid}`, exclusive: true }],
    async plan(tx, at) {
      const news = (await findRun(tx, project, id))?.uid === uid ? newsSince(await readTold(tx, uid)) : undefined
      if (news) {
        const { faults, isHaltTold } = news.told
        await saveTold(tx, { run: uid, faults: JSON.stringify(faults), haltTold: isHaltTold ? 1 : 0 })
      }
      if (news?.event) {
        const data = { project, run: { id, actor, labels: JSON.parse(labels) }, ...news.event.data }
        const payload = JSON.stringify({ type: news.event.type, timestamp: at, data })
        await tx.insert('watchMessages', [{ id: `msg_${newUid()}`, run: uid, payload, tries: 0, dueAt: 0 }])
      }
      return { facts: [], result: undefined }
    },
  })
}
