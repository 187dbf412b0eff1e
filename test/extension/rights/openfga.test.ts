// Against a mock of OpenFGA's API. With TEST_OPENFGA=1 the same tests run against the `openfga` on PATH instead.
import { beforeAll, expect, test, vi } from 'vitest'
import { serverDir } from '../../support/programs.js'
import { scratchDir } from '../../support/scratch.js'
import { answersOk, runServer, unusedPorts } from '../../support/servers/process.js'
import { jsonOf, listen, openOne } from '../support/reading.js'
import { openGated, recipe } from './gated.js'
import { echo, FORBIDDEN, RETRYABLE } from './support.js'

const TOKEN = 'key'

const model = {
  schema_version: '1.1',
  type_definitions: [
    { type: 'user' },
    {
      type: 'document',
      relations: { viewer: { this: {} } },
      metadata: {
        relations: {
          viewer: { directly_related_user_types: [{ type: 'user' }, { type: 'user', condition: 'shift' }] },
        },
      },
    },
  ],
  // A tuple with this condition can't be decided, since the check does not give its parameter.
  conditions: {
    shift: { name: 'shift', expression: 'on_duty', parameters: { on_duty: { type_name: 'TYPE_NAME_BOOL' } } },
  },
}

async function startReal() {
  const [http, grpc] = await unusedPorts(2)
  const url = `http://127.0.0.1:${http}`
  const args = [
    ...['run', `--http-addr=127.0.0.1:${http}`, `--grpc-addr=127.0.0.1:${grpc}`],
    ...[
      '--metrics-enabled=false',
      '--playground-enabled=false',
      '--authn-method=preshared',
      `--authn-preshared-keys=${TOKEN}`,
    ],
    ...['--check-query-cache-enabled', '--check-query-cache-ttl=1h'],
  ]
  return { url, ...(await runServer('openfga', args, serverDir(), () => answersOk(`${url}/healthz`))) }
}

/** Like the real server above, it keeps each answer in a cache. */
function startMock() {
  const [tuples, cache] = [new Map<string, any>(), new Map<string, object>()]
  const keyOf = ({ user, relation, object }: any) => `${object}#${relation}@${user}`
  function decide(asked: any, isFresh: boolean) {
    const key = keyOf(asked)
    const isInvalid =
      tuples.get(key)?.condition || ![asked.user, asked.object].every((name) => /^\w+:[^:#]+$/.test(name))
    if (isInvalid) return { error: { input_error: 'validation_error' } }
    if (isFresh || !cache.has(key)) cache.set(key, { allowed: tuples.has(key) })
    return cache.get(key)
  }
  return listen(async (request, response) => {
    const { writes, deletes, checks, consistency } = await jsonOf(request)
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return response.writeHead(401).end('{}')
    for (const tuple of writes?.tuple_keys ?? []) tuples.set(keyOf(tuple), tuple)
    for (const tuple of deletes?.tuple_keys ?? []) tuples.delete(keyOf(tuple))
    if (request.url !== '/stores/store/batch-check') return response.end('{"id": "store"}')
    if (checks.length > 50 || checks.some(({ tuple_key }: any) => !/^\S{2,256}$/u.test(tuple_key.object)))
      return response.writeHead(400).end('{"code": "validation_error"}')
    const results = checks.map((check: any) => [
      check.correlation_id,
      decide(check.tuple_key, consistency === 'HIGHER_CONSISTENCY'),
    ])
    response.end(JSON.stringify({ result: Object.fromEntries(results) }))
  })
}

let server: { url: string; stop(): unknown }
let store: string
let entry: any

async function post(path: string, body: object): Promise<any> {
  const headers = { authorization: `Bearer ${TOKEN}` }
  const reply = await fetch(server.url + path, { method: 'POST', headers, body: JSON.stringify(body) })
  if (!reply.ok) throw new Error(await reply.text())
  return reply.json()
}

const change = (how: 'writes' | 'deletes', user: string, ids: string[], more = {}) =>
  post(`/stores/${store}/write`, {
    [how]: {
      tuple_keys: ids.map((id) => ({ user: `user:${user}`, relation: 'viewer', object: `document:${id}`, ...more })),
    },
  })

beforeAll(async () => {
  server = await (process.env.TEST_OPENFGA ? startReal() : startMock())
  store = (await post('/stores', { name: 'documents' })).id
  await post(`/stores/${store}/authorization-models`, model)
  const env = { FGA_API_URL: server.url, FGA_STORE_ID: store, FGA_API_TOKEN: TOKEN, FGA_MODEL_ID: undefined }
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  const root = scratchDir({ 'pay.md': 'pay', 'rota.md': 'rota' })
  entry = recipe('OpenFGA', { './docs': root, './rights.mjs': 'examples/openfga/rights.mjs' })
})

test('a tuple that is deleted denies the very next gate, although the server has a cache', async () => {
  const { read, gate } = await openGated(entry)
  await change('writes', 'alice', ['pay.md'])
  const pay = await read(['pay.md'])
  expect([await gate(pay), await gate(pay, 'bob')]).toEqual(['allow', FORBIDDEN])
  await change('deletes', 'alice', ['pay.md'])
  expect(await gate(pay)).toBe(FORBIDDEN)
})

test('many ids, and names that hold its syntax, each get their own decision', async () => {
  const { see } = await openOne({ ...echo().provider, access: entry.access })
  const ids = Array.from({ length: 120 }, (_, index) => `${index}.md`)
  const granted = ids.filter((_, index) => index % 7 === 0)
  await change('writes', 'alice', [...granted, 'a%20b%23c%3Ad'])
  expect(await see(ids)).toEqual(ids.map((id) => (granted.includes(id) ? id : FORBIDDEN)))
  const odd = ['a b#c:d', 'a%20b%23c%3Ad', '*', 'x'.repeat(247), 'x'.repeat(248)]
  expect(await see(odd)).toEqual(['a b#c:d', FORBIDDEN, FORBIDDEN, FORBIDDEN, FORBIDDEN])
  for (const actor of ['*', 'alice#viewer', 'alice ']) expect(await see(['0.md'], { actor })).toEqual([FORBIDDEN])
})

test('a check that fails, and a server that is stopped, are retryable', async () => {
  const { read, dropped } = await openGated(entry)
  await change('writes', 'alice', ['rota.md'])
  await change('writes', 'bob', ['rota.md'], { condition: { name: 'shift' } })
  const rota = await read(['rota.md'])
  expect([await dropped([rota]), await dropped([rota], 'bob')]).toEqual([[], `retry: ${RETRYABLE}`])
  await server.stop()
  expect(await dropped([rota])).toBe(`retry: ${RETRYABLE}`)
})
