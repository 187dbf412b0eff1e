import { setTimeout as sleep } from 'node:timers/promises'
import { expect, test } from 'vitest'
import { checkProvider, defineProvider, serveProvider } from '../../src/extension/index.js'
import { atEnd } from '../support/scratch.js'

const options = { actor: 'alice', ids: ['a', 'b'], forbiddenActor: 'bob' }
const texts = new Map([
  ['a', 'SECRET a'],
  ['b', 'SECRET b'],
])

function answer(actor: string, id: string): any {
  if (actor !== 'alice') return { id, status: 'forbidden' }
  return texts.has(id) ? { id, status: 'ok', text: texts.get(id) } : { id, status: 'missing' }
}
const honest = ({ actor, sources }: any): any[] => sources.map(({ id }: any) => answer(actor, id))
const providerOf = (answers: any) =>
  defineProvider({ recheck: async (request, context) => ({ sources: await answers(request, context) }) })

test.concurrent('a sound provider passes every check, in process and served', async () => {
  const server = await serveProvider(providerOf(honest), { token: 't' })
  atEnd(server.close)
  for (const provider of [providerOf(honest), { type: 'http', url: server.url, token: 't' } as const]) {
    const { ok, checks } = await checkProvider(provider, options)
    expect([ok, ...checks.map(({ status }) => status)]).toEqual([true, ...Array(7).fill('passed')])
  }
})

test.concurrent('a check that could not be made says so', async () => {
  const { checks } = await checkProvider(providerOf(honest), { actor: 'alice', ids: ['a'] })
  expect(checks).toContainEqual(expect.objectContaining({ name: 'forbidden-actor', status: 'skipped' }))
  await expect(checkProvider(providerOf(honest), { actor: 'alice', ids: [] })).rejects.toThrow('an id')
})

test.concurrent.each(['forbidden', 'missing'])(
  'the report tells that a provider answers %s for what it hides',
  async (status) => {
    const hiding = (request: any) => honest(request).map((it) => (it.status === 'forbidden' ? { ...it, status } : it))
    const { ok, checks } = await checkProvider(providerOf(hiding), options)
    expect(ok).toBe(true)
    expect(checks.find(({ name }) => name === 'forbidden-actor')?.detail).toContain(
      `answers "${status}" for what it hides`,
    )
  },
)

const isLarge = (request: any) => request.sources.length > 100

test.concurrent.each<[string, string, (request: any, context: any) => unknown]>([
  ['each-id-once', 'answers twice', (request) => [...honest(request), ...honest(request)]],
  ['each-id-once', 'answers only the first id', (request) => honest(request).slice(0, 1)],
  ['unknown-ids', 'leaves unknown ids out', (request) => honest(request).filter(({ status }) => status !== 'missing')],
  ['unknown-ids', 'makes up text', (request) => honest(request).map((it) => ({ text: '', ...it, status: 'ok' }))],
  [
    'stable-bytes',
    'adds the time',
    (request) => honest(request).map((it) => ({ ...it, text: `${it.text} ${Date()}` })),
  ],
  ['stable-bytes', 'makes up revisions', (request) => honest(request).map((it) => ({ ...it, revision: Date() }))],
  ['stable-bytes', 'goes by position', (request) => honest(request).map((it, at) => ({ ...it, text: `${at}` }))],
  ['forbidden-actor', 'ignores the actor', (request) => honest({ ...request, actor: 'alice' })],
  [
    'forbidden-actor',
    'checks rights only for content',
    ({ actor, sources }) => sources.map(({ id, content }: any) => answer(content ? actor : 'alice', id)),
  ],
  ['large-batch', 'answers one page', (request) => honest(request).slice(0, 100)],
  ['abort', 'ignores its signal', (request) => sleep(isLarge(request) ? 2000 : 0, honest(request))],
  ['speed', 'is slow', (request, { signal }) => sleep(260, honest(request), { signal })],
])('%s fails a provider that %s', async (name, _, answers) => {
  const report = await checkProvider(providerOf(answers), { ...options, deadlineMs: name === 'speed' ? 500 : 3000 })
  expect(report.ok).toBe(false)
  expect(report.checks.find((check) => check.name === name)).toMatchObject({ status: 'failed' })
  expect(JSON.stringify(report)).not.toContain('SECRET')
})
