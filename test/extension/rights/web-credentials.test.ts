import { expect, test } from 'vitest'
import { OtherHosts } from '../../../src/extension/providers/web/other-hosts.js'
import { listen, openOne } from '../support/reading.js'
import { openSite, type Reply } from '../support/site.js'
import { FORBIDDEN, fileOf, moduleOf, RETRYABLE, SIGN_IN } from './support.js'

const credentials = moduleOf(() => 'the-token')

test.each<[Reply, string]>([
  [{ status: 302, headers: { location: '/login' } }, SIGN_IN],
  [{ body: '<title>Sign in</title><input type="password">' }, SIGN_IN],
  [{ status: 403, body: 'The token has expired.' }, SIGN_IN],
  [{ headers: { age: '30' } }, RETRYABLE],
  [{ headers: { age: '30', vary: 'x-user' } }, RETRYABLE],
  [{ headers: { age: '30', vary: 'X-User, Authorization' } }, 'text'],
])("to an actor's token, %j is %s", async (reply, seen) => {
  const { outcomeOf } = await openSite({ credentials, actorHeader: 'x-user', maxAgeSeconds: 60 })
  expect(await outcomeOf(reply)).toBe(seen)
})

/** Two hosts. On each, `?to=` redirects and a number is a status. */
async function twoHosts(settings: (otherHost: string) => object) {
  const requests: { url: string; headers: any }[] = []
  const start = () =>
    listen(({ url = '', headers }, response) => {
      requests.push({ url, headers })
      const location = /\?to=(.*)/.exec(url)?.[1]
      response.writeHead(location ? 302 : Number(url.slice(1)) || 200, location ? { location } : {}).end('text')
    })
  const [site, other] = [await start(), await start()]
  const entry = { type: 'web', url: `${site.url}/wiki`, credentials, actorHeader: 'x-user', headers: { 'x-key': 'k' } }
  const { see } = await openOne({ ...entry, ...settings(new URL(other.url).host) })
  return { see, requests, site: site.url, other: other.url }
}

test('a redirect goes to a listed host without any token or header, and so does each that follows it', async () => {
  const { see, requests, site, other } = await twoHosts((host) => ({ redirectHosts: [host] }))
  expect(await see([`a?to=b?to=${other}/c?to=${site}/wiki/d`])).toEqual(['text'])
  const sent = requests.map(({ headers }) => [headers.authorization, headers['x-user'], headers['x-key']].join())
  expect(sent).toEqual(['Bearer the-token,alice,k', 'Bearer the-token,alice,k', ',,', ',,'])
  expect(await see([401, 403, 404].map((status) => `a?to=${other}/${status}`))).toEqual([
    RETRYABLE,
    RETRYABLE,
    'source_missing',
  ])
})

test("a listed host's words about a token or a sign-in are not held against the actor", async () => {
  const { see, other } = await twoHosts((host) => ({ redirectHosts: [host] }))
  expect(await see(['440', '451', 'b?to=/login'].map((path) => `a?to=${other}/${path}`))).toEqual(
    Array(3).fill(RETRYABLE),
  )
})

test('a host that is not listed is not asked', async () => {
  const { see, requests, other } = await twoHosts(() => ({}))
  expect([await see([`a?to=${other}/b`]), requests.length]).toEqual([[FORBIDDEN], 1])
})

test('a way back from a listed host gets round no exclusion', async () => {
  const access = fileOf('alice: ["**", "!hr/**"]')
  const { see, site, other } = await twoHosts((host) => ({ redirectHosts: [host], access }))
  expect(await see([`a?to=${other}/b`, `a?to=${other}/b?to=${site}/wiki/hr/pay`])).toEqual(['text', FORBIDDEN])
})

test.each([
  ['https://files.example.org/a', true],
  ['https://files.example.org:8443/a', true],
  ['https://a.b.example.com/a', true],
  ['https://port.example.org/a', true],
  ['https://port.example.org:8443/a', false],
  ['https://example.com/a', false],
  ['https://notexample.com/a', false],
  ['https://files.example.org.example.net/a', false],
  ['http://files.example.org/a', false],
  ['https://user@files.example.org/a', false],
  ['https://wiki.example.com/outside', false],
])('redirectHosts admits %s: %s', (target, isAdmitted) => {
  const listed = ['files.example.org', '*.example.com', 'port.example.org:443']
  expect(new OtherHosts(new URL('https://wiki.example.com/wiki/'), listed).admits(new URL(target))).toBe(isAdmitted)
})
