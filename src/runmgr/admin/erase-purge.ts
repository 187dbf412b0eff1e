import type { Database } from '../../store/database.js'
import { type Purge, purgeSome, selectErasures } from '../../store/queries/erase-purge.js'
import { sealLock } from '../../store/queries/ledger-tree.js'

const ERASURES_AT_ONCE = 100
const ROWS_FOR_EACH_TRANSACTION = 500

async function purgeRuns(store: Database, project: string, purges: Purge[], signal: AbortSignal): Promise<void> {
  while (purges.length > 0 && !signal.aborted) {
    // The sealer updates the same entries. No gate waits for its lock.
    await store.transaction([sealLock(project)], async (tx) => {
      for (let spent = 0; purges[0] && spent < ROWS_FOR_EACH_TRANSACTION; ) {
        const { rows, isDone } = await purgeSome(tx, purges[0])
        spent += rows
        if (isDone) purges.shift()
      }
    })
  }
}

/** Deletes the records of all erased runs, also of those whose erasure a crash cut short. Stops early on `signal`. */
export async function finishErasures(store: Database, signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    const erasures = await selectErasures(store.reader, { limit: ERASURES_AT_ONCE })
    if (erasures.length === 0) return
    for (const project of new Set(erasures.map(({ project }) => project))) {
      const purges = erasures.filter((erasure) => erasure.project === project).map(({ run }) => ({ run, after: 0 }))
      await purgeRuns(store, project, purges, signal)
    }
  }
}
