import { brotliCompressSync, deflateRawSync, deflateSync, gzipSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { readinessOf } from '../../src/extension/checks/readiness.js'
import { webSchema } from '../../src/extension/providers/web/config.js'
import { flood, listen, openOne } from './support/reading.js'
import { openSite, type Reply } from './support/site.js'

const RETRYABLE = 'provider_unavailable'
const FORBIDDEN = 'source_forbidden'
const RIGHT_ALONE = { content: false }

test.each<Reply['headers']>([
  { age: '86400' },
  { age: ['0', '600'] },
  { age: 'soon' },
  { age: '0', 'x-cache': 'MISS, HIT' },
  { 'cache-status': 'Inner; hit; ttl=5, Edge; fwd=uri-miss' },
  { 'cache-status': 'Edge; fwd=stale; fwd-status=503' },
  { 'cf-cache-status': 'UPDATING' },
  { 'x-cache-status': 'STALE' },
  { warning: '111 - "Revalidation Failed"' },
  { date: 'Mon, 01 Jan 2024 00:00:00 GMT' },
])("%j is a cache's copy, whatever its status", async (headers) => {
  const { outcomeOf } = await openSite()
  for (const status of [200, 403, 404]) expect(await outcomeOf({ status, headers })).toBe(RETRYABLE)
  expect(await outcomeOf({ status: 301, headers: { ...headers, location: 'gone' } })).toBe(RETRYABLE)
  expect(await outcomeOf({ headers }, RIGHT_ALONE)).toBe(RETRYABLE)
})

test.each<Reply['headers']>([
  { age: '0', 'x-cache': 'MISS', 'cache-control': 'max-age=86400' },
  { 'x-cache': 'RefreshHit from cloudfront' },
  { 'cf-cache-status': 'REVALIDATED' },
  { 'cache-status': 'hit; fwd=stale; fwd-status=304; detail="; hit;", Edge; hit=?0' },
  { date: new Date(Date.now() - 60_000).toUTCString() },
  { date: 'never' },
])("%j is the site's own answer", async (headers) => {
  expect(await (await openSite()).outcomeOf({ headers })).toBe('text')
})

test('maxAgeSeconds admits a copy that is known to be young enough, and made for this actor', async () => {
  const [minute, any, perActor] = await Promise.all([
    openSite({ maxAgeSeconds: '60' }),
    openSite({ maxAgeSeconds: 'any' }),
    openSite({ maxAgeSeconds: 60, actorHeader: 'X-User' }),
  ])
  expect(await minute.outcomeOf({ headers: { age: '60', 'x-cache': 'HIT' } })).toBe('text')
  expect(await minute.outcomeOf({ headers: { age: '61' } })).toBe(RETRYABLE)
  expect(await minute.outcomeOf({ headers: { 'x-cache': 'HIT' } })).toBe(RETRYABLE)
  expect(await any.outcomeOf({ headers: { 'x-cache': 'HIT' } })).toBe('text')
  expect(await perActor.outcomeOf({ headers: { age: '50' } })).toBe(RETRYABLE)
  expect(await perActor.outcomeOf({ headers: { age: '50', vary: 'Accept, x-user' } })).toBe('text')
  await expect(openSite({ maxAgeSeconds: -1 })).rejects.toThrow('whole number of seconds')
})

const driveError = (reason: string) => JSON.stringify({ error: { code: 403, errors: [{ reason }] } })

test.each<[Reply, string]>([
  [{ headers: { 'retry-after': '5' } }, RETRYABLE],
  [{ headers: { 'x-ratelimit-remaining': '0' } }, RETRYABLE],
  [{ headers: { ratelimit: '"day";r=0;t=9' } }, RETRYABLE],
  [{ headers: { 'x-ratelimit-remaining': '41' }, body: 'You have exceeded a secondary rate limit.' }, RETRYABLE],
  [{ body: driveError('userRateLimitExceeded') }, RETRYABLE],
  [{ body: driveError('dailyLimitExceeded') }, RETRYABLE],
  [{ headers: { 'content-encoding': 'gzip' }, body: gzipSync(driveError('downloadQuotaExceeded')) }, RETRYABLE],
  [{ headers: { 'cf-mitigated': 'challenge' } }, RETRYABLE],
  [{ status: 200, headers: { 'cf-mitigated': 'challenge' } }, RETRYABLE],
  [{ status: 405, headers: { 'x-amzn-waf-action': 'captcha' } }, RETRYABLE],
  [{ body: '<title>Just a moment...</title>' }, RETRYABLE],
  [{ status: 401 }, RETRYABLE],
  [{ headers: { 'www-authenticate': 'Bearer error="invalid_token"' } }, RETRYABLE],
  [{ status: 400, body: '<Code>ExpiredToken</Code>' }, RETRYABLE],
  [
    { headers: { 'x-ratelimit-remaining': '41' }, body: 'You may not read /rate-limits. See "Rate limits".' },
    FORBIDDEN,
  ],
  [{ body: driveError('insufficientFilePermissions') }, FORBIDDEN],
  [{ headers: { 'content-encoding': 'gzip' }, body: 'not gzip' }, FORBIDDEN],
  [{ status: 404, headers: { 'x-ratelimit-remaining': '0' } }, 'source_missing'],
])('refusal %# is held against the gateway or the actor', async (reply, code) => {
  const { outcomeOf } = await openSite({ token: 'secret', actorHeader: 'x-user' })
  expect(await outcomeOf({ status: 403, ...reply })).toBe(code)
})

test.each([
  [{ headers: { 'X-Api-Key': 'k' } }, RETRYABLE],
  [{ headers: { 'Accept-Language': 'de' } }, FORBIDDEN],
  [{ actorHeader: 'x-user' }, FORBIDDEN],
])('with %j, a 401 is %s', async (settings, code) => {
  expect(await (await openSite(settings)).outcomeOf({ status: 401 })).toBe(code)
})

test('a refusal whose body stalls or never ends is still a refusal', async () => {
  const { url } = await listen((request, response) => {
    response.writeHead(403)
    request.url === '/flood' ? flood(response, '', 'x') : response.write('No')
  })
  expect(await (await openOne({ type: 'web', url })).see(['flood', 'stall'])).toEqual([FORBIDDEN, FORBIDDEN])
})

const SIGN_IN_PAGE = '<title>Sign in to Wiki</title><form><input name="p" type="password"></form>'

test.each<Reply>([
  { status: 302, headers: { location: 'users/sign_in' } },
  { status: 303, headers: { location: '/gate?next=%2Fwiki%2Fpage' } },
  { body: SIGN_IN_PAGE },
  { body: `<meta content="0; URL='login.php'" http-equiv="Refresh">` },
])('%j asks to sign in, which is no right to read', async (reply) => {
  const [actors, shared] = await Promise.all([openSite({ actorHeader: 'u' }), openSite({ headers: { cookie: 's=1' } })])
  actors.put('/wiki/users/sign_in', {})
  for (const options of [{}, RIGHT_ALONE]) {
    expect(await actors.outcomeOf(reply, options)).toBe(FORBIDDEN)
    expect(await shared.outcomeOf(reply, options)).toBe(RETRYABLE)
  }
})

test('pages about signing in, and the sign-in page under its own id, are read', async () => {
  const { outcomeOf, put, see } = await openSite()
  for (const body of ['<title>How to sign in</title>', '<title>Fees</title><input type="password">'])
    expect(await outcomeOf({ body })).toBe(body)
  put('/wiki/login', { body: SIGN_IN_PAGE })
  expect(await see(['login'])).toEqual([SIGN_IN_PAGE])
})

test('refusalTexts turns a refusal that comes with 200 into one', async () => {
  const { outcomeOf } = await openSite({ refusalTexts: ['Accès refusé'] })
  const reply = { headers: { 'content-type': 'application/json' }, body: '{"error":"Accès refusé"}' }
  expect([await outcomeOf(reply), await outcomeOf(reply, RIGHT_ALONE)]).toEqual([FORBIDDEN, FORBIDDEN])
  expect([await outcomeOf({}), await outcomeOf({}, RIGHT_ALONE)]).toEqual(['text', 'ok'])
})

test('under a selector, a refresh at once is followed like a redirect', async () => {
  const { outcomeOf, put } = await openSite({ selector: 'main' })
  put('/wiki/new', { body: '<main>new</main>' })
  const meta = (content: string) => `<meta http-equiv="refresh" content="${content}">`
  const after = (head: string) => outcomeOf({ body: `${head}<main>old</main>` })
  expect(await after(meta('0;url=new'))).toBe('new')
  expect(await outcomeOf({ headers: { refresh: '0; url=new' } })).toBe('new')
  expect(await after(meta('0;url=/admin'))).toBe(FORBIDDEN)
  for (const head of [meta('600;url=new'), meta('0'), `<noscript>${meta('0;url=new')}</noscript>`])
    expect(await after(head)).toBe('old')
})

test('a Location may be raw UTF-8, or the base without its slash, and a bad one fails its own source alone', async () => {
  const { put, see } = await openSite()
  const moved = (location: string) => ({ status: 301, headers: { location } })
  put('/wiki/a', moved(Buffer.from('Gebühr?à').toString('latin1')))
  put('/wiki/Geb%C3%BChr?%C3%A0', { body: 'fees' })
  put('/wiki/', moved('/wiki'))
  put('/wiki', { body: 'home' })
  put('/wiki/bad', moved('http://['))
  expect(await see(['a', '.', 'bad'])).toEqual(['fees', 'home', 'source_unreadable'])
})

test.each([
  ['deflate', deflateSync('text'), 'text'],
  ['deflate', deflateRawSync('text'), 'text'],
  ['gzip, BR', brotliCompressSync(gzipSync('text')), 'text'],
  ['', 'text', 'text'],
  ['compress', 'text', 'source_unreadable'],
  ['gzip', gzipSync('text').subarray(0, -4), RETRYABLE],
  ['deflate', deflateRawSync('some longer text').subarray(0, -4), RETRYABLE],
  ['br', brotliCompressSync('some longer text').subarray(0, -4), RETRYABLE],
])('body %# in the coding %j is read whole or not at all', async (coding, body, outcome) => {
  expect(await (await openSite()).outcomeOf({ headers: { 'content-encoding': coding }, body })).toBe(outcome)
})

test('a part that is sent with 200 is not the source', async () => {
  const { outcomeOf } = await openSite()
  expect(await outcomeOf({ headers: { 'content-range': 'bytes 0-3/90' } })).toBe(RETRYABLE)
  expect(await outcomeOf({ headers: { 'content-range': 'bytes 0-3/4' } })).toBe('text')
})

test.each([
  [{}, {}],
  [{ match: 'access', refusalTexts: [] }, {}],
  [{ match: 'access', selector: 'main' }, { warnings: [expect.stringContaining('refusalTexts')] }],
  [{ maxAgeSeconds: 60 }, { warnings: [expect.stringContaining('up to 60 seconds')] }],
  [{ selector: 'main[' }, { problems: [expect.stringContaining('Correct the key "selector"')] }],
])('what doctor says of %j', async (settings, found) => {
  const { url } = await listen((_, response) => response.end('text'))
  const entry = webSchema.parse({ type: 'web', url, ...settings })
  const readiness = await readinessOf(entry, { name: 'p', baseDir: '.' }, { actor: 'doctor', deadlineMs: 20_000 })
  expect(readiness).toMatchObject({ problems: [], warnings: [], ...found })
})
