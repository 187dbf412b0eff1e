import { connect } from 'node:net'
import { text as readText } from 'node:stream/consumers'
import { expect, test } from 'vitest'
import { routes } from '../../src/server/routes/index.js'
import { ADMIN_KEY } from '../support/gateway.js'
import { outcome, source, success } from '../support/project.js'
import { onBothStores } from '../support/suite.js'

onBothStores('the HTTP API', (world) => {
  test('every route holds to its role, and a limited key to its projects', async () => {
    const [{ gateway, project }, other] = [await world(), await world()]
    const keyOf = async (role, projects?) => success(await gateway.call('POST', '/v1/keys', { role, projects })).key
    const keys = {
      viewer: await keyOf('viewer'),
      engine: await keyOf('engine'),
      limited: await keyOf('admin', [other.project.id]),
    }
    const { paths } = success(await gateway.call('GET', '/openapi.json', undefined, { key: null }))
    for (const { method, path, role } of routes) {
      expect(paths[path][method].responses.default.content).toHaveProperty('application/problem+json')
      const url = path.replace('{project}', project.id).replace(/\{\w+\}/g, 'absent')
      const status = async (key) =>
        (await gateway.call(method.toUpperCase(), url, method === 'get' ? undefined : { unknown: 1 }, { key })).status
      const label = `${method} ${path}`
      expect([await status(null), await status('wrong')], label).toEqual([401, 401])
      expect(await status(keys.limited), label).toBe(path.startsWith('/v1/keys') ? 403 : 404)
      expect((await status(keys.viewer)) === 403, label).toBe(method !== 'get' || path.startsWith('/v1/keys'))
      expect((await status(keys.engine)) === 403, label).toBe(role === 'admin')
    }
    const adminOnly = routes
      .filter(({ role }) => role === 'admin')
      .map(({ path }) => path.split('/').findLast((part) => part[0] !== '{'))
    expect(new Set(adminOnly)).toEqual(
      new Set(['halt', 'projects', 'epoch', 'revocations', 'keys', ...adminOnly.filter((name) => name === 'erase')]),
    )
  })

  test('a key is shown once, and stops working when it is deleted', async () => {
    const { gateway, project } = await world()
    const { id, key } = success(await gateway.call('POST', '/v1/keys', { role: 'viewer' }))
    expect((await gateway.call('GET', project.path, undefined, { key })).status).toBe(200)
    const listed = await gateway.call('GET', '/v1/keys')
    expect([listed.text.includes(id), listed.text.includes(key)]).toEqual([true, false])
    expect((await gateway.call('DELETE', `/v1/keys/${id}`)).status).toBe(204)
    expect(outcome(await gateway.call('GET', project.path, undefined, { key }))).toBe('unauthenticated')
    expect(outcome(await gateway.call('DELETE', `/v1/keys/${id}`))).toBe('not_found')
  })

  test('a key that has passed gates does nothing more once it is deleted', async () => {
    const { gateway, project, run, shelf } = await world()
    const [draft, open] = [await run.step('draft', ['a']), await run.start('open')]
    const requests = [
      (key) => run.post('/gate', { uses: [{ step: draft }] }, { key }),
      (key) => run.post('/gate', { uses: 'none' }, { key }),
      (key) => project.post(`/steps/${open}/read`, { sources: [{ provider: 'wiki', id: 'b' }] }, { key }),
      (key) => project.post(`/steps/${open}/finish`, { outcome: 'failed' }, { key }),
    ]
    for (const request of requests) {
      const { id, key } = success(await gateway.call('POST', '/v1/keys', { role: 'engine' }))
      success(await requests[0](key))
      await gateway.call('DELETE', `/v1/keys/${id}`)
      const asked = shelf.asked.length
      expect([outcome(await request(key)), shelf.asked.length]).toEqual(['unauthenticated', asked])
    }
    expect(success(await project.get(`/steps/${open}`)).step.status).toBe('open')
  })

  test('each bad request names its field and its cause, and repeats no value', async () => {
    const { project, run } = await world()
    const labels = Object.fromEntries(Array.from({ length: 33 }, (_, index) => [`key${index}`, '']))
    const cases: [string, unknown, RegExp][] = [
      ['/runs', '{"actor": CANARY', /not valid JSON/],
      ['/runs', Buffer.from('{"actor":"caf\xe9"}', 'latin1'), /not valid UTF-8/],
      ['/runs', [], /^The body must be/],
      ['/runs', {}, /^actor is required/],
      ['/runs', { actor: '' }, /^actor must not be empty/],
      ['/runs', { actor: 'CANARY\0' }, /^actor must not hold NUL/],
      ['/runs', { actor: '\udc00' }, /^actor must be well-formed/],
      ['/runs', { actor: 'é'.repeat(513) }, /^actor .* 1,024 bytes/],
      ['/runs', { actor: 'a', id: 'CANARY/' }, /^id must be 1 to 128/],
      ['/runs', { actor: 'a', origin: 'CANARY' }, /^origin must be one of/],
      ['/runs', { actor: 'a', labels }, /^labels .* 32 labels/],
      ['/runs', { actor: 'a', labels: { note: 1 } }, /^labels\.note must be/],
      ['/runs', '{"actor":"a","labels":{"__proto__":"x"}}', /^labels .*__proto__/],
      ['/runs', { actr: 'CANARY' }, /^actr is not a known field/],
      [`/runs/${run.id}/gate`, {}, /^uses must be a list/],
      [`/runs/${run.id}/gate`, { uses: [{ name: 'draft' }] }, /^uses\[0\]\.outputSha256 is required/],
      [
        `/runs/${run.id}/gate`,
        { uses: [{ step: 'a', outputSha256: 'CANARY' }] },
        /^uses\[0\]\.outputSha256 must be a SHA-256/,
      ],
      [`/runs/${run.id}/gate`, { uses: Array(1001).fill({ step: 'a' }) }, /^uses .* 1,000 entries/],
      [`/runs/${run.id}/gate`, `{"uses":[${'{},'.repeat(1e6)}{}]}`, /too many values.* 1,000 entries/],
      [`/runs/${run.id}/filter`, { uses: 'all' }, /^uses must be/],
      [`/runs/${run.id}/resolve`, { goal: 'CANARY' }, /^provider is required/],
      [
        `/runs/${run.id}/resolve`,
        { sources: [{ ...source('a'), range: { start: 1, end: 1 } }] },
        /^sources\[0\]\.range must end after/,
      ],
      [
        `/runs/${run.id}/resolve`,
        { sources: [{ ...source('a'), quote: 'CANARY', range: { start: 0, end: 1 } }] },
        /^sources\[0\] takes range or quote/,
      ],
      ['/revocations', { actor: 'a', source: source('a') }, /\{source\} or \{actor\}/],
    ]
    for (const [route, body, detail] of cases) {
      const answer = await project.post(route, body)
      expect([answer.status, answer.headers.get('content-type'), answer.body.detail]).toEqual([
        400,
        'application/problem+json',
        expect.stringMatching(detail),
      ])
      expect(answer.text).not.toContain('CANARY')
    }
    for (const [query, field] of [
      ['limit=0', 'limit'],
      ['limit=x', 'limit'],
      ['cursor=-1', 'cursor'],
      ['page=2', 'page'],
    ]) {
      expect((await project.get(`/runs?${query}`)).body).toMatchObject({
        code: 'invalid_request',
        detail: expect.stringMatching(`^${field} `),
      })
    }
  })

  test('a body past the limit is refused, with or without a declared length', async () => {
    const { gateway, project } = await world()
    const body = '{"actor":"alice"}'.padEnd(16 << 20)
    expect((await project.post('/runs', body)).status).toBe(201)
    expect(outcome(await project.post('/runs', `${body} `))).toBe('too_large')
    const streamed = {
      method: 'POST',
      headers: { authorization: `Bearer ${ADMIN_KEY}` },
      body: new Blob([body, ' ']).stream(),
      duplex: 'half',
    }
    expect((await fetch(`${gateway.url}${project.path}/runs`, streamed as RequestInit)).status).toBe(413)
  })

  test('what is not even HTTP gets a problem reply too', async () => {
    const { gateway, project } = await world()
    expect(outcome(await project.get(`/impact?provider=wiki&id=${'x'.repeat(20_000)}`))).toBe('too_large')
    for (const head of ['NOT HTTP', 'GET /healthz HTTP/1.1\r\nHost: a b\r\nConnection: close']) {
      const reply = await readText(connect(Number(new URL(gateway.url).port), '127.0.0.1').end(`${head}\r\n\r\n`))
      expect(reply).toMatch(/^HTTP\/1.1 400 .*application\/problem\+json.*"code":"invalid_request"/s)
    }
  })

  test('content that is full of commas and quotes is one value', async () => {
    const { run } = await world({ a: '\\",[{'.repeat(200_000) })
    expect(outcome(await run.attempt(await run.start('draft'), await run.items('a')))).toBe('allow')
  })

  test('decisions page without gaps, across the queries of one page', async () => {
    const { project, run } = await world()
    const made = []
    while (made.length < 45) made.push(success(await run.gate([])).decision.id)
    const first = success(await project.get('/decisions?limit=43'))
    const second = success(await project.get(`/decisions?limit=5000&cursor=${first.next}`))
    expect([first.decisions.length, second.next]).toEqual([43, null])
    expect([...first.decisions, ...second.decisions].map(({ id }) => id)).toEqual(made)
  })

  test('a large reply arrives whole, with no character split', async () => {
    const texts = { a: '😀'.repeat(400_000), b: `"\\\n${'😀'.repeat(400_000)}` }
    const { run } = await world(texts)
    const { text, body } = await run.post('/resolve', { sources: ['a', 'absent', 'b'].map(source) })
    expect(body.items.map((item) => item.text === texts[item.id])).toEqual([true, true])
    expect(text === JSON.stringify(body)).toBe(true)
  })

  test('what does not exist is a problem reply that says what', async () => {
    const { gateway, project } = await world()
    const details = {
      '/runs/x': /The run/,
      '/steps/x': /The step/,
      '/attempts/x': /The attempt/,
      '/decisions/x': /The decision/,
      '/runs/a%00b': /^run in the path/,
      '/nothing': /No route/,
    }
    for (const [route, detail] of Object.entries(details))
      expect((await project.get(route)).body).toMatchObject({
        status: 404,
        code: 'not_found',
        detail: expect.stringMatching(detail),
      })
    expect((await gateway.call('GET', '/v1/projects/absent/runs/x')).body.detail).toMatch(/The project/)
    expect(outcome(await gateway.call('GET', '/v1/nothing', undefined, { key: null }))).toBe('unauthenticated')
    expect(outcome(await gateway.call('PUT', '/v1/projects/_keys', {}))).toBe('invalid_request')
  })

  test('a wrong method is answered with the right ones', async () => {
    const { gateway } = await world()
    for (const [path, allow] of [
      ['/healthz', 'GET'],
      ['/v1/keys', 'GET, POST'],
      ['/v1/projects/p', 'GET, PUT'],
    ]) {
      const { status, body, headers } = await gateway.call('PATCH', path)
      expect([status, body.code, headers.get('allow')]).toEqual([405, 'method_not_allowed', allow])
    }
    expect(outcome(await gateway.call('PATCH', '/v1/keys', undefined, { key: null }))).toBe('unauthenticated')
  })

  test('the OpenAPI document says what the refinements refuse, and which bodies may be left out', async () => {
    const { paths, components } = success(await (await world()).gateway.call('GET', '/openapi.json'))
    const bodyOf = (route: string) => paths[`/v1/projects/{project}${route}`].post.requestBody
    const schemaOf = (route: string) => bodyOf(route).content['application/json'].schema
    expect([bodyOf('/runs').required, bodyOf('/epoch').required]).toEqual([true, false])
    const { actor, labels } = schemaOf('/runs').properties
    expect(['a\nb', 'a\0b'].map((text) => new RegExp(actor.pattern).test(text))).toEqual([true, false])
    expect([actor.maxLength, labels.maxProperties, labels.propertyNames.minLength]).toEqual([1024, 32, 1])
    expect(components.schemas.Ref.not).toEqual({ required: ['range', 'quote'] })
    expect(schemaOf('/runs/{run}/steps').not.required).toEqual(['onChange', 'consumer'])
    expect(schemaOf('/runs/{run}/filter').not.required).toEqual(['onChange', 'step'])
  })

  test('text of any kind comes back as it went in', async () => {
    const texts = [
      "'); drop table steps; --",
      'constructor',
      '__proto__',
      '\\u0000 \\N "\t\n',
      '😀 Ω ａ',
      ' padded ',
      'ß'.repeat(512),
      '$1 ?',
    ]
    const { project, shelf } = await world({})
    for (const text of texts) {
      shelf.put(text, text)
      const run = await project.newRun(text, { labels: { toJSON: text } })
      const step = await run.step(text, [text])
      expect(success(await project.get(`/runs/${run.id}`)).run).toMatchObject({ actor: text, labels: { toJSON: text } })
      expect(success(await project.get(`/impact?${new URLSearchParams(source(text))}`)).steps).toMatchObject([
        { id: step, name: text },
      ])
      await project.post('/revocations', { source: source(text) })
      expect(outcome(await run.gate([step]))).toEqual([`source_revoked ${text}`])
    }
  })

  test('a list pages to its end exactly', async () => {
    const { project, run } = await world()
    const made = []
    for (let count = 0; count < 6; count++) made.push(await run.start('step'))
    const first = success(await project.get(`/runs/${run.id}/steps?limit=3`))
    const second = success(await project.get(`/runs/${run.id}/steps?limit=3&cursor=${first.next}`))
    expect([[...first.steps, ...second.steps].map(({ id }) => id), second.next]).toEqual([made, null])
  })
})
