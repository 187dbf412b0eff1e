import fc from 'fast-check'
import { expect, test } from 'vitest'
import { sha256, source, success } from '../../support/project.js'
import { onBothStores, type World } from '../../support/suite.js'
import { auditOf } from '../audit.js'
import { patience, runs } from '../settings.js'
import { awkwardTexts, editsOf, mutated, mutations } from './mutate.js'

/** A sound request for each route that takes input. Those that close something come last. */
async function soundRequests({ project, run }: World): Promise<[string, string, any][]> {
  const [done, open, hash] = [await run.step('done', ['a']), await run.start('open'), sha256('done')]
  const range = { start: 0, end: 5 }
  const included = await run.items({ ...source('a'), range })
  const { attempt } = success(await run.attempt(open, [], { offered: [source('b')] }))
  const sources = [
    { ...source('a'), range },
    { ...source('b'), quote: 'page', sourceHash: sha256('second page') },
  ]
  const uses = [
    { step: done, outputSha256: hash },
    { name: 'done', outputSha256: hash },
  ]
  const [inRun, inStep, page] = [`/runs/${run.id}`, `/steps/${open}`, { limit: 2, cursor: 1 }]
  const queries = {
    '/runs': page,
    '/decisions': page,
    '/revocations': page,
    [`${inRun}/steps`]: page,
    '/impact': { ...source('a'), ...page },
    '/ledger/entries': { from: 0, limit: 2 },
    '/ledger/inclusion': { index: 0, size: 2 },
    '/ledger/consistency': { from: 1, to: 2 },
  }
  const bodies: [string, object][] = [
    ['/runs', { actor: 'bob', origin: 'user', labels: { team: 'one' } }],
    [`${inRun}/resolve`, { sources }],
    [`${inRun}/resolve`, { provider: 'wiki', goal: 'pages', limit: 3 }],
    [`${inRun}/steps`, { name: 'next', consumer: 'judge', uses }],
    [`${inRun}/gate`, { consumer: 'tool', uses, step: open }],
    [`${inRun}/filter`, { uses, step: open }],
    [`${inStep}/read`, { sources, partial: true }],
    [`${inStep}/attempts`, { promptSha256: hash, included, offered: [source('b')], model: 'm', userInputSha256: hash }],
    [`${inStep}/writes`, { source: source('c'), sourceHash: hash }],
    [`/attempts/${attempt.id}/evidence`, source('b')],
    ['/revocations', { source: source('unused') }],
    ['/revocations', { actor: 'carol' }],
    ['/erase', { actor: 'carol' }],
    ['/erase', { idleBefore: '2001-01-01T00:00:00Z' }],
    [`/attempts/${attempt.id}/settle`, { delivery: 'responded' }],
    [`${inStep}/finish`, { outcome: 'succeeded', outputSha256: hash, cites: [source('a')] }],
    [`${inRun}/discard`, { steps: [done] }],
  ]
  return [
    ...Object.entries(queries).map(([path, query]) => ['GET', project.path + path, query] as any),
    ['PUT', project.path, { status: 'active', mode: 'enforce' }],
    ['POST', '/v1/keys', { role: 'viewer', projects: [project.id] }],
    ...bodies.map(([path, body]) => ['POST', project.path + path, body] as any),
  ]
}

const queryOf = (value: any) =>
  new URLSearchParams(
    Object.entries(value ?? {}).map(([key, it]) => [key, typeof it === 'string' ? it : JSON.stringify(it)]),
  )

/** A 503 would blame the store or the provider for the caller's mistake. */
function expectNoFailure({ status, headers, body, text }) {
  expect(status, text).toBeLessThan(500)
  if (status < 300) return
  expect(headers.get('content-type')).toContain('application/problem+json')
  expect(body).toMatchObject({ status, code: expect.any(String), detail: expect.any(String) })
}

onBothStores('damaged requests', (world) => {
  test('get an answer or a clear refusal, and leave a store that passes the audit', patience, async () => {
    const it = await world()
    for (const [method, path, sound] of await soundRequests(it)) {
      const send = (value: unknown) =>
        method === 'GET' ? it.gateway.call(method, `${path}?${queryOf(value)}`) : it.gateway.call(method, path, value)
      success(await send(sound))
      const inJson = mutations.map((mutation) => mutated(sound, mutation))
      const inText = editsOf(JSON.stringify(sound), [...'"\\{}[],:-', '\\u0000', '\\ud800', '1e999'])
      const damaged = method === 'GET' ? inJson : fc.oneof(inJson, inJson, inJson, inText)
      const { seed, numRuns } = runs(15)
      await fc.assert(
        fc.asyncProperty(damaged, async (value) => expectNoFailure(await send(value))),
        { seed: seed + JSON.stringify(sound).length, numRuns },
      )
    }
    expect((await auditOf(it.gateway)).findings).toEqual([])
  })

  test('and so do awkward ids in a path', async () => {
    const { project, gateway } = await world()
    const ids = [...awkwardTexts.map((text) => encodeURIComponent(text.toWellFormed())), '%', '%ff', '%ed%a0%80']
    for (const id of ids) {
      const paths = [`/v1/projects/${id}`, ...['runs', 'steps', 'decisions'].map((it) => `${project.path}/${it}/${id}`)]
      for (const answer of await Promise.all(paths.map((path) => gateway.call('GET', path)))) expectNoFailure(answer)
    }
  })
})
