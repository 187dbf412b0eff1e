// What the client makes of a gateway that is not there, or of something else that answers in its place.
import { once } from 'node:events'
import { readdirSync, readFileSync } from 'node:fs'
import { createServer } from 'node:http'
import { expect, onTestFinished, test, vi } from 'vitest'
import { connect, isDenied } from '#built/client/index.js'

const decision = (verdict: string, ...codes: string[]) => ({ verdict, reasons: codes.map((code) => ({ code })) })
const denial = (status: number, code: string) =>
  Response.json({ code: 'denied', decision: decision('deny', code) }, { status })

/** A run whose every request to start a step or pass a gate is answered by `answer`. */
async function runWith(answer: (body: any, request: Request) => Response | Promise<Response>, options = {}) {
  const asked: any[] = []
  const fetch = async (request: Request) => {
    const body: any = await request.json()
    if (request.url.endsWith('/runs')) return Response.json({ run: body })
    if (request.url.endsWith('/finish')) return Response.json({ step: { id: asked[0].id, status: body.outcome } })
    asked.push(body)
    return answer(body, request)
  }
  const client = connect({ url: 'http://127.0.0.1', key: 'key', fetch, ...options })
  return { asked, run: await client.run({ actor: 'alice' }) }
}

const unavailable = { code: 'denied', status: 503, retryable: true, message: 'Denied: gateway_unavailable.' }

test.each([
  ["a proxy's 502", () => new Response('<h1>Bad Gateway</h1>', { status: 502 })],
  ['a login page', () => new Response('<form>')],
  ['an empty 204', () => new Response(null, { status: 204 })],
  ['a 200 of null', () => Response.json(null)],
  ['a 200 with no decision', ({ id }) => Response.json({ step: { id } })],
  ['a 200 that denies', ({ id }) => Response.json({ step: { id }, decision: decision('deny') })],
  ['an allow for another step', () => Response.json({ step: { id: 'other' }, decision: decision('allow') })],
  ['a denial with no decision', () => Response.json({ code: 'denied', detail: '' }, { status: 409 })],
  ['an internal error', () => Response.json({ code: 'internal', detail: '' }, { status: 500 })],
  ['a reply that never comes', () => new Promise<never>(() => {})],
  ['a body that never ends', () => new Response(new ReadableStream())],
])('%s is a retryable denial, and the body does not run', async (_name, answer) => {
  const { run } = await runWith(answer, { retries: 0, timeoutMs: 200 })
  const body = vi.fn()
  await expect(run.step('a', { uses: [] }, body)).rejects.toMatchObject(unavailable)
  expect(body).not.toHaveBeenCalled()
})

test('a filter reply with too few results drops nothing and keeps nothing', async () => {
  const { run } = await runWith(() => Response.json({ decision: decision('allow'), results: [] }), { retries: 0 })
  await expect(run.filter([{ value: 1, step: 's' }])).rejects.toMatchObject(unavailable)
})

test('a retryable denial is tried again under one id, a bounded number of times; a final one is not', async () => {
  const outage = await runWith(() => denial(503, 'provider_unavailable'))
  await expect(outage.run.step('a', { uses: [] }, vi.fn())).rejects.toMatchObject({ retryable: true })
  expect(outage.asked).toEqual(Array(3).fill(outage.asked[0]))
  const change = await runWith(() => denial(409, 'source_changed'))
  await expect(change.run.step('a', { uses: [] }, vi.fn())).rejects.toMatchObject({ retryable: false, status: 409 })
  expect(change.asked).toHaveLength(1)
})

test('an abort cancels the request, and is no denial', async () => {
  const stop = new AbortController()
  let sent: Request
  const { run } = await runWith((_body, request) => {
    sent = request
    stop.abort(new Error('enough'))
    return new Promise(() => {})
  })
  await expect(run.step('a', { uses: [], signal: stop.signal }, vi.fn())).rejects.toThrow('enough')
  expect(sent!.signal.aborted).toBe(true)
})

test('over HTTP: silence, a redirect and a closed port are retryable denials', async () => {
  const paths: string[] = []
  const server = createServer((request, response) => {
    paths.push(request.url!)
    if (request.url!.startsWith('/moved')) response.writeHead(307, { location: '/elsewhere' }).end()
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  const close = () => server.close().closeAllConnections()
  onTestFinished(close)
  const url = `http://127.0.0.1:${(server.address() as any).port}`
  const start = (path: string, timeoutMs?: number) =>
    connect({ url: url + path, key: 'key', retries: 0, timeoutMs }).run({ actor: 'alice' })
  await expect(start('/moved/')).rejects.toMatchObject(unavailable)
  expect(paths).toEqual(['/moved/v1/projects/default/runs'])
  await expect(start('', 100)).rejects.toMatchObject(unavailable)
  close()
  await expect(start('')).rejects.toMatchObject(unavailable)
})

test('wrong options and arguments are named, and a key is never quoted', async () => {
  const good = { url: 'http://127.0.0.1', key: 'key' }
  for (const bad of [{ url: 'localhost:8787' }, { key: undefined }, { key: 'top\nsecret' }, { retries: -1 }]) {
    expect(() => connect({ ...good, ...bad })).toThrow(new RegExp(`^\`${Object.keys(bad)[0]}\` must(?!.*secret)`))
  }
  const { run, asked } = await runWith(vi.fn())
  await expect(run.step('a', {}, vi.fn())).rejects.toThrow('`uses` is required')
  for (const use of [undefined, 'text', Promise.resolve(), { value: 1 }]) {
    await expect(run.step('a', { uses: [use] }, vi.fn())).rejects.toThrow('Expected a handle')
  }
  expect(asked).toEqual([])
})

test('isDenied goes by the code', () => {
  expect([{ code: 'denied' }, { code: 'forbidden' }, new Error('denied'), null].filter(isDenied)).toHaveLength(1)
})

test('the client imports nothing but itself and two pure packages', () => {
  const files = readdirSync('dist/src/client').filter((name) => name.endsWith('.js'))
  const text = files.map((name) => readFileSync(`dist/src/client/${name}`, 'utf8')).join('\n')
  const imported = [...text.matchAll(/\b(?:from |import[ (])'(?!\.\/)([^']+)'/g)].map(([, name]) => name)
  expect(imported.sort()).toEqual(['@noble/hashes/sha2.js', '@noble/hashes/utils.js', 'canonicalize'])
})

test('a denial that asks for a long pause is not tried again', async () => {
  const body = { code: 'denied', decision: decision('deny', 'provider_unavailable') }
  const { run, asked } = await runWith(() => Response.json(body, { status: 503, headers: { 'retry-after': '45' } }))
  await expect(run.gate([])).rejects.toMatchObject({ retryable: true })
  expect(asked).toHaveLength(1)
})
