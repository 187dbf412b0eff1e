import { keepSending, ON_TIME_MS, slowestDenialMs, startStressed, Tally } from './load.mjs'

const WAITERS = 500

export async function silence(rig, store) {
  const { gateway, unanswered, largest } = await startStressed(rig, await rig.database(store))
  // So that the times below are the gateway's, and not those of opening 500 connections.
  await Promise.all(Array.from({ length: WAITERS + 2 }, () => gateway.send('/v1', '{}')))
  const [waiting, reading] = [new Tally(), new Tally()]
  const endsAt = performance.now() + 10_000
  await Promise.all([
    keepSending(waiting, gateway, unanswered, WAITERS, endsAt),
    keepSending(reading, gateway, largest, 2, endsAt),
  ])
  const slowestMs = await slowestDenialMs(gateway)
  const ratio = slowestMs / ON_TIME_MS
  console.log(
    `The slowest denial on ${store}, with ${WAITERS} gates on a silent provider beside gates of 64 MiB, against ${ON_TIME_MS} ms`,
  )
  console.log(
    `  ${ratio.toFixed(2)}×: ${slowestMs} ms, ${ratio <= 1 ? 'on time' : 'LATE'}\n  silent: ${waiting}\n  64 MiB: ${reading}`,
  )
}
