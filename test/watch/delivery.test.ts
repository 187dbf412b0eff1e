import { text } from 'node:stream/consumers'
import { Webhook } from 'standardwebhooks'
import { expect, test } from 'vitest'
import { deliverDue } from '../../src/watch/deliver.js'
import { tellHalts } from '../../src/watch/sweep.js'
import { retryAfterMs, Throttle } from '../../src/watch/throttle.js'
import { listen } from '../extension/support/reading.js'
import { startGateway } from '../support/gateway.js'
import { newProject, success } from '../support/project.js'

const secretOf = (byte: number) => `whsec_${Buffer.alloc(32, byte).toString('base64')}`
const { signal } = new AbortController()
const START_MS = Date.parse('2030-01-01T00:00:00Z')

/** A store with `count` messages. `sentAt` gives the number that arrive in a round, `seconds` after the start. */
async function waiting(count: number, secret = secretOf(1)) {
  const gateway = await startGateway()
  const { store } = gateway.services.runtime
  const project = await newProject(gateway)
  for (let n = 0; n < count; n++) success(await (await project.newRun()).post('/halt'))
  await tellHalts(store, signal)
  const receiver = { status: 200, headers: {}, last: { body: '', headers: {} as any }, count: 0 }
  const { url } = await listen(async (request, response) => {
    receiver.last = { body: await text(request), headers: request.headers }
    receiver.count++
    response.writeHead(receiver.status, receiver.headers).end()
  })
  const failures: any[] = []
  const options = { store, destination: { url, secret }, throttle: new Throttle(), onFailure: (f) => failures.push(f) }
  async function sentAt(seconds: number) {
    receiver.count = 0
    await deliverDue({ ...options, now: () => START_MS + seconds * 1000 }, signal)
    return receiver.count
  }
  return { store, receiver, options, failures, sentAt }
}

test('during a rotation a message verifies under each secret, and under no other', async () => {
  const { receiver, sentAt } = await waiting(1, `${secretOf(1)}  ${secretOf(2)}`)
  await sentAt(0)
  const verify = (byte: number) => new Webhook(secretOf(byte)).verify(receiver.last.body, receiver.last.headers)
  expect([verify(1), verify(2)]).toMatchObject([{ type: 'run.halted' }, { type: 'run.halted' }])
  expect(() => verify(3)).toThrow()
})

test('a plain failure holds back no other message, and the retries are spread out', async () => {
  const { store, receiver, sentAt } = await waiting(10)
  receiver.status = 500
  expect(await sentAt(0)).toBe(10)
  const pauses = (await store.reader.query<any>('select due_at from watch_messages')).map((row) => row.dueAt - START_MS)
  expect(pauses.filter((pause) => pause < 5000 || pause > 6000)).toEqual([])
  expect(new Set(pauses).size).toBeGreaterThan(1)
})

test.each([429, 502, 504])('after %i all messages wait ever longer, and one goes first', async (status) => {
  const { receiver, sentAt } = await waiting(10)
  receiver.status = status
  expect([await sentAt(0), await sentAt(4), await sentAt(7), await sentAt(16), await sentAt(20)]).toEqual([
    8, 0, 1, 0, 1,
  ])
  receiver.status = 200
  expect(await sentAt(1000)).toBe(10)
})

test('Retry-After holds back all messages, and its own even past a restart', async () => {
  const { receiver, options, sentAt } = await waiting(10)
  Object.assign(receiver, { status: 503, headers: { 'retry-after': '120' } })
  expect([await sentAt(0), await sentAt(119)]).toEqual([8, 0])
  receiver.status = 200
  options.throttle = new Throttle()
  expect([await sentAt(119), await sentAt(120)]).toEqual([2, 8])
})

test.each([
  ['90', 90],
  ['Tue, 01 Jan 2030 00:02:00 GMT', 120],
  ['Tuesday, 01-Jan-30 00:02:00 GMT', 120],
  ['Tue Jan  1 00:02:00 2030', 120],
  ['Mon, 31 Dec 2029 00:00:00 GMT', 0],
  ['9'.repeat(400), 86_400],
  ['-5', 0],
  ['2031.5', 0],
  ['Soon', 0],
])('Retry-After is read as seconds or a date (%#)', (retryAfter, seconds) => {
  expect(retryAfterMs({ cause: '', retryAfter }, START_MS)).toBe(seconds * 1000)
})

test('after 410 nothing is sent until a restart, and no message is lost', async () => {
  const { receiver, options, failures, sentAt } = await waiting(10)
  receiver.status = 410
  expect([await sentAt(0), await sentAt(1e7)]).toEqual([8, 0])
  expect(failures[0]).toMatchObject({ isGone: true, isFinal: false, tries: 0 })
  receiver.status = 200
  options.throttle = new Throttle()
  expect(await sentAt(1e7)).toBe(10)
})
