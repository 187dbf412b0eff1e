import { eraseIdleEverywhere } from '../runmgr/admin/erase.js'
import { finishErasures } from '../runmgr/admin/erase-purge.js'
import type { Services } from '../server/services.js'
import { type DeliveryOptions, deliverDue } from '../watch/deliver.js'
import { tellHalts } from '../watch/sweep.js'
import { Sweeper } from '../watch/sweeper.js'
import { Throttle } from '../watch/throttle.js'
import { Jobs } from './jobs.js'
import type { Settings } from './settings.js'

const SECOND_MS = 1000
const MINUTE_MS = 60 * SECOND_MS
const HOUR_MS = 60 * MINUTE_MS

const soonThenEvery = (pauseMs: number) => (isFirst: boolean) => (isFirst ? SECOND_MS : pauseMs)

function startWatch(jobs: Jobs, watch: NonNullable<Settings['watch']>, { runtime, log }: Services): void {
  const { store } = runtime
  const sweeper = new Sweeper(runtime, watch)
  jobs.repeat('sweep', soonThenEvery(SECOND_MS), async (signal, onError) => {
    const outcome = await sweeper.sweepIfDue(signal, onError)
    if (outcome === 'swept') log.info('swept the running runs')
    if (outcome === 'capped') log.warn('skipped a sweep: watch.maxSweepsPerDay is reached')
  })
  jobs.repeat('halt notice', soonThenEvery(5 * SECOND_MS), (signal) => tellHalts(store, signal))
  const onFailure: DeliveryOptions['onFailure'] = (failure) => {
    if (failure.isGone) log.error(failure, 'the webhook is gone: messages wait until the gateway is started again')
    else if (failure.isFinal) log.error(failure, 'gave up a webhook message')
    else log.warn(failure, 'a webhook message failed')
  }
  const throttle = new Throttle()
  jobs.repeat('delivery', soonThenEvery(SECOND_MS), (signal) =>
    deliverDue({ store, destination: watch.webhook, throttle, onFailure }, signal),
  )
}

export function startBackground({ retention, watch }: Settings, services: Services): Jobs {
  const { runtime, ledger, log } = services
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
  if (watch) startWatch(jobs, watch, services)
  return jobs
}
