import { eraseIdleEverywhere } from '../runmgr/erase.js'
import { finishErasures } from '../runmgr/erase-purge.js'
import type { Services } from '../server/services.js'
import { Jobs } from './jobs.js'
import type { Settings } from './settings.js'

const SECOND_MS = 1000
const MINUTE_MS = 60 * SECOND_MS
const HOUR_MS = 60 * MINUTE_MS

const soonThenEvery = (pauseMs: number) => (isFirst: boolean) => (isFirst ? SECOND_MS : pauseMs)

export function startBackground({ retention }: Settings, { runtime, ledger, log }: Services): Jobs {
  const { store } = runtime
  const jobs = new Jobs(log)
  jobs.repeat('sealing', soonThenEvery(SECOND_MS), (signal, onError) => ledger.sealAll(signal, onError))
  jobs.repeat(
    'signing',
    () => MINUTE_MS,
    (signal, onError) => ledger.signAll(signal, onError),
  )
  jobs.repeat('erasure', soonThenEvery(MINUTE_MS), (signal) => finishErasures(store, signal))
  if (retention) {
    jobs.repeat('retention', soonThenEvery(HOUR_MS), async (signal) => {
      const erasedRuns = await eraseIdleEverywhere(store, Date.now() - retention.idleDays * 24 * HOUR_MS, signal)
      if (erasedRuns > 0) log.info({ erasedRuns }, 'erased idle runs')
    })
  }
  return jobs
}
