import type { ServerResponse } from 'node:http'
import { Readable } from 'node:stream'
import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { type Cluster, startCluster } from './support/cluster.js'
import type { Load } from './support/load.js'
import { eventually, trial, trialTime, untilSeen, untilSeenOnBoth } from './support/trial.js'

const gates = { route: /gate$/ }
const clusters: Record<string, Promise<Cluster>> = {}
const clusterOn = (store: 'sqlite' | 'postgres') => (clusters[store] ??= startCluster({ store }))

/** The provider sends `body` and never gets to its end: the gateway must deny, and hang up. */
async function neverEnding(load: Load, codes: string[], body?: (reply: any) => Iterable<any> | AsyncIterable<any>) {
  const open = new Set<ServerResponse>()
  let completed = 0
  load.misbehave = (reply, response) => {
    if (response.closed) return null
    open.add(response.on('close', () => open.delete(response)).on('finish', () => completed++))
    if (body) Readable.from(body(reply), { highWaterMark: 1 }).pipe(response)
    return null
  }
  await untilSeenOnBoth(load, codes, { ...gates, count: 2 })
  load.misbehave = undefined
  await expect.poll(() => open.size, { ...eventually, message: 'replies that the gateway still waits for' }).toBe(0)
  expect(completed).toBe(0)
}

test('a provider hangs', trialTime, async () => {
  await trial(await clusterOn('postgres'), (load) => neverEnding(load, ['deadline_exceeded']))
})

test('a provider sends a good reply, and then trickles white space', trialTime, async () => {
  async function* trickle(reply: object) {
    yield JSON.stringify(reply)
    for (let count = 0; count < 200; count++) yield sleep(100, ' ')
  }
  await trial(await clusterOn('sqlite'), (load) => neverEnding(load, ['deadline_exceeded'], trickle))
})

test('a provider floods', trialTime, async () => {
  const mebibyte = Buffer.alloc(1024 * 1024, 'x')
  let sentMiB = 0
  function* flood({ sources: [{ id }] }) {
    yield `{"sources":[{"id":"${id}","status":"ok","text":"`
    for (let count = 0; count < 256; count++, sentMiB++) yield mebibyte
  }
  const codes = ['limit_exceeded', 'overloaded', 'deadline_exceeded']
  await trial(await clusterOn('postgres'), (load) => neverEnding(load, codes, flood))
  expect(sentMiB).toBeGreaterThan(16)
})

const raw = (status: number, text: string, response: ServerResponse) => response.writeHead(status).end(text) && null

const lies: [string, (page: any, response: ServerResponse) => unknown][] = [
  ['provider_invalid', () => ({ sources: [] })],
  ['provider_invalid', (page) => ({ sources: [{ ...page, id: 'another' }] })],
  ['provider_invalid', (page) => ({ sources: [{ id: page.id, status: 'forbidden' }, page] })],
  ['provider_invalid', (page) => ({ sources: [{ ...page, status: 'ok', text: undefined }] })],
  ['provider_invalid', (page) => ({ sources: [{ ...page, status: 'unchanged' }] })],
  ['provider_invalid', (page, response) => raw(200, JSON.stringify({ sources: [page] }).slice(0, -1), response)],
  ['provider_unavailable', (page, response) => raw(500, JSON.stringify({ sources: [page] }), response)],
  ['provider_unavailable', (_, response) => raw(304, '', response)],
  ['provider_unavailable', (_, response) => response.destroy() && null],
]

test('a provider lies', trialTime, async () => {
  await trial(await clusterOn('sqlite'), async (load) => {
    for (const [code, lie] of lies) {
      load.misbehave = (reply, response) => lie(reply.sources[0], response)
      await untilSeen(load, [code], { ...gates, count: 3 })
    }
    load.misbehave = undefined
  })
})
