import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { Outcome, ProviderDriver } from '../driver.js'
import type { RecheckRequest } from '../provider.js'
import { recheckDirectly, recheckWithin } from './direct.js'

/** Longer than a second, so that a clock in a source shows. */
const STABILITY_WAIT_MS = 1100
const ABORT_GRACE_MS = 250
const SPEED_ROUNDS = 3

const HIDES_AS_FORBIDDEN = 'It answers "forbidden" for what it hides.'
const HIDES_AS_MISSING =
  'It answers "missing" for what it hides. A lost right is denied, but looks like a deletion: the kill switch does not ' +
  "count it, and the actor's own announced deletion excuses it."

export interface Subject {
  driver: ProviderDriver
  project: string
  actor: string
  ids: string[]
  forbiddenActor: string | undefined
  batchSize: number
  deadlineMs: number
}

/** Its message says what is wrong. It names the ids that were given, and none of their text. */
export class CheckFailure extends Error {}

export class CheckSkipped extends Error {}

function expect(holds: boolean, message: string): void {
  if (!holds) throw new CheckFailure(message)
}

function requestFor({ project, actor }: Subject, ids: string[], content = true): RecheckRequest {
  return { project, actor, run: 'check-provider', sources: ids.map((id) => ({ id, content })) }
}

const ask = (subject: Subject, ids: string[], content = true) =>
  recheckWithin(subject.driver, requestFor(subject, ids, content), subject.deadlineMs)

const statusOf = (reading?: Outcome): string => (reading?.ok ? 'ok' : (reading?.code ?? 'unanswered'))
const digestsOf = (reading?: Outcome) => (reading?.ok ? reading.digests : undefined)
const isAbsent = (status: string) => status === 'source_missing' || status === 'source_forbidden'

function expectAll(ids: string[], readings: Outcome[], isRight: (status: string) => boolean, wanted: string): void {
  for (const [index, id] of ids.entries()) {
    const reading = readings[index]
    const status = statusOf(reading)
    const cause = reading?.ok === false && status === 'source_unreadable' ? ` ${reading.detail}` : ''
    expect(isRight(status), `${JSON.stringify(id)} is ${status}, but must be ${wanted}.${cause}`)
  }
}

const expectOk = (ids: string[], readings: Outcome[]) => expectAll(ids, readings, (status) => status === 'ok', 'ok')

/** Shaped like the ids that were given, so that they fit a column of numbers or UUIDs. */
function unknownIds({ ids }: Subject, count: number): string[] {
  const isNumeric = ids.every((id) => /^\d+$/.test(id))
  return Array.from({ length: count }, (_, index) => (isNumeric ? String(2_000_000_000 + index) : randomUUID()))
}

const largeBatch = (subject: Subject): string[] => [
  ...unknownIds(subject, Math.max(0, subject.batchSize - subject.ids.length)),
  ...subject.ids,
]

/** Each throws unless the provider passes, and may answer with a remark. */
export const checks: Record<string, (subject: Subject) => Promise<unknown>> = {
  async 'each-id-once'(subject) {
    const { ids } = subject
    expectOk(ids, await ask(subject, ids))
    expectOk(ids.toReversed(), await ask(subject, ids.toReversed(), false))
    expectOk(ids.slice(0, 1), await ask(subject, ids.slice(0, 1)))
  },

  async 'unknown-ids'(subject) {
    const ids = [...unknownIds(subject, 1), '__proto__', 'constructor', "no such 'id' é"].slice(0, subject.batchSize)
    for (const content of [true, false])
      expectAll(ids, await ask(subject, ids, content), isAbsent, 'missing or forbidden')
  },

  async 'stable-bytes'(subject) {
    const { ids } = subject
    const first = await ask(subject, ids)
    await sleep(STABILITY_WAIT_MS)
    // In another order, which also shows content that is matched to ids by position.
    const second = (await ask(subject, ids.toReversed())).toReversed()
    for (const readings of [first, second]) expectOk(ids, readings)
    for (const [index, id] of ids.entries()) {
      const [before, after] = [digestsOf(first[index]), digestsOf(second[index])]
      expect(before?.sourceHash === after?.sourceHash, `The bytes of ${JSON.stringify(id)} differ between two reads.`)
      expect(before?.revision === after?.revision, `The revision of ${JSON.stringify(id)} differs between two reads.`)
    }
  },

  async 'forbidden-actor'(subject) {
    const { ids, forbiddenActor: actor } = subject
    if (actor === undefined) throw new CheckSkipped('Name an actor who may read none of the ids.')
    const statuses: string[] = []
    for (const content of [true, false]) {
      // The rightful actor goes first, which shows rights that are cached.
      expectOk(ids, await ask(subject, ids, content))
      const wanted = `forbidden to ${JSON.stringify(actor)} (with content: ${content})`
      const readings = await ask({ ...subject, actor }, ids, content)
      expectAll(ids, readings, isAbsent, wanted)
      statuses.push(...readings.map(statusOf))
    }
    return statuses.includes('source_missing') ? HIDES_AS_MISSING : HIDES_AS_FORBIDDEN
  },

  async 'large-batch'(subject) {
    const readings = await ask(subject, largeBatch(subject))
    const unknown = readings.slice(0, -subject.ids.length).map(statusOf)
    expectOk(subject.ids, readings.slice(unknown.length))
    const wrong = unknown.find((status) => !isAbsent(status))
    expect(!wrong, `An unknown id is ${wrong} in a batch of ${readings.length}. Lower batchSize, or mend it.`)
  },

  async abort(subject) {
    const controller = new AbortController()
    const settled = recheckDirectly(subject.driver, requestFor(subject, largeBatch(subject)), controller.signal).then(
      () => true,
      () => true,
    )
    await sleep(10)
    controller.abort()
    const hasStopped = await Promise.race([settled, sleep(ABORT_GRACE_MS, false)])
    expect(hasStopped, `It was still at work ${ABORT_GRACE_MS} ms after its signal aborted. Pass the signal on.`)
    expectOk(subject.ids, await ask(subject, subject.ids))
  },

  async speed(subject) {
    const durationsMs: number[] = []
    for (let round = 0; round < SPEED_ROUNDS; round++) {
      const startedMs = performance.now()
      expectOk(subject.ids, await ask(subject, subject.ids))
      durationsMs.push(performance.now() - startedMs)
    }
    const medianMs = Math.round(durationsMs.sort((a, b) => a - b)[SPEED_ROUNDS >> 1] ?? 0)
    const { deadlineMs } = subject
    expect(medianMs <= deadlineMs / 2, `A read takes ${medianMs} ms, over half of the deadline of ${deadlineMs} ms.`)
  },
}
