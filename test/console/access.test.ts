import { beforeAll, expect, test, vi } from 'vitest'
import { ADMIN_KEY, startGateway } from '../support/gateway.js'
import { outcome, sha256 } from '../support/project.js'
import { signIn, staleDraft, startWorld, visitor } from './support.js'

let world: Awaited<ReturnType<typeof startWorld>>
let url: string
const HOME = '/console/projects/default'

beforeAll(async () => {
  world = await startWorld({ store: 'postgres' })
  url = world.gateway.url
})

test('a page needs a session, and signing in leads back to it', async () => {
  const { to } = await visitor(url).get(`${HOME}/source?provider=wiki&id=a%2Fb`)
  expect(to).toMatch(/^\/console\/sign-in\?next=/)
  expect((await visitor(url).post(to!, { key: 'wrong' })).headers.get('set-cookie')).toBeNull()
  expect((await visitor(url).post(to!, { key: ` ${ADMIN_KEY}\n` })).to).toBe(`${HOME}/source?provider=wiki&id=a%2Fb`)
})

test.each([
  '//example.test',
  'https://example.test/console/projects/a',
  '/console/projects/../../v1',
  '/\\example.test',
])('signing in does not lead to %s', async (next) => {
  const { to } = await visitor(url).post(`/console/sign-in?${new URLSearchParams({ next })}`, { key: ADMIN_KEY })
  expect(to).toBe('/console')
})

test('the cookie is HttpOnly and SameSite, Secure behind TLS, and holds neither the key nor its hash', async () => {
  const cookieFor = async (headers) =>
    (await visitor(url).post('/console/sign-in', { key: ADMIN_KEY }, headers)).headers.get('set-cookie')!
  const cookie = await cookieFor({ origin: url })
  expect(cookie).toMatch(/; Max-Age=43200; Path=\/console; HttpOnly; SameSite=Lax$/)
  const sealed = Buffer.from(/\.([\w-]+);/.exec(cookie)![1]!, 'base64url').toString('latin1')
  for (const secret of [ADMIN_KEY, sha256(ADMIN_KEY)]) expect(cookie + sealed).not.toContain(secret)
  expect(await cookieFor({ origin: 'https://gate.example.test', 'sec-fetch-site': 'same-origin' })).toContain(
    '; Secure',
  )
})

test('a session holds on another replica, until its key is deleted', async () => {
  const replica = await startGateway({ database: world.gateway.database })
  const { id, key } = await world.newKey({ role: 'viewer' })
  const there = visitor(replica.url, (await signIn(url, key)).cookie)
  expect((await there.get(HOME)).status).toBe(200)
  await world.gateway.call('DELETE', `/v1/keys/${id}`)
  expect((await there.get(HOME)).to).toContain('/console/sign-in')
})

test("a session ends after 12 hours, and can't be altered or moved to another key", async () => {
  const [viewer, admin] = [await world.newKey({ role: 'viewer' }), await world.newKey({ role: 'admin' })]
  const { cookie, get } = await signIn(url, viewer.key)
  for (const wrong of [cookie.replace(viewer.id, admin.id), cookie.slice(0, -4), `${cookie.split('.')[0]}.A`])
    expect((await visitor(url, wrong).get(HOME)).status).toBe(303)
  expect((await get(HOME)).status).toBe(200)
  const clock = vi.spyOn(Date, 'now').mockReturnValue(Date.now() + 12 * 3600_000)
  expect((await get(HOME).finally(() => clock.mockRestore())).status).toBe(303)
})

test('a limited key sees another project as one that does not exist, and its records not at all', async () => {
  const [own, other] = [await world.project(), await world.project()]
  const { path, run, draft, decision } = await staleDraft(other)
  const { get, post } = await signIn(url, (await world.newKey({ role: 'admin', projects: [own.id] })).key)
  const absent = await get('/console/projects/absent')
  expect(absent.status).toBe(404)
  const records = [`/runs/${run.id}`, `/steps/${draft}`, `/steps/${draft}/proof`, `/decisions/${decision.id}`]
  for (const page of ['', '/runs', '/decisions', '/revocations', '/source?provider=wiki&id=a', ...records])
    expect((await get(path + page)).html).toBe(absent.html)
  for (const page of records) expect((await get(`/console/projects/${own.id}${page}`)).status).toBe(404)
  expect((await post(`${path}/source?provider=wiki&id=a`)).status).toBe(404)
  expect((await get('/console?after=')).html).not.toContain(other.id)
  expect((await get(`/console/projects/${own.id}/source?provider=wiki&id=a`)).text).toContain('No step has recorded')
  expect((await get(`/console/projects/${own.id}`)).text).not.toContain('Last asked')
})

test('only an admin revokes or lifts, and only from a page of the console', async () => {
  const project = await world.project()
  const run = await project.newRun()
  const step = await run.step('policy', ['a'])
  const page = `/console/projects/${project.id}/source?provider=wiki&id=a`
  const [admin, engine] = [await signIn(url), await signIn(url, (await world.newKey({ role: 'engine' })).key)]
  expect((await engine.get(page)).text).not.toContain('Revoke it')
  expect((await engine.post(page)).status).toBe(403)
  const elsewhere = [{}, { origin: 'null' }, { origin: 'http://127.0.0.1:1', 'sec-fetch-site': 'same-site' }]
  for (const headers of elsewhere) {
    for (const path of [page, '/console/sign-in', '/console/sign-out'])
      expect((await admin.post(path, { key: ADMIN_KEY }, headers as any)).status).toBe(403)
  }
  expect(outcome(await run.gate([step]))).toBe('allow')

  await admin.post(page)
  await admin.post(page)
  expect(outcome(await run.gate([step]))).toEqual(['source_revoked a'])
  const { revocations } = (await project.get('/revocations')).body
  expect(revocations).toHaveLength(1)
  const lift = `/console/projects/${project.id}/revocations/${revocations[0].id}/lift`
  expect((await engine.post(lift)).status).toBe(403)
  expect((await admin.post(lift)).status).toBe(303)
  expect(outcome(await run.gate([step]))).toBe('allow')
})

test('every page has a strict policy and is not cached; bad input gets a page that names it', async () => {
  const { get, post } = await signIn(url)
  const statuses = {
    '/console/sign-in': 200,
    [`${HOME}/`]: 200,
    '/console/nothing': 404,
    '/console/assets/constructor': 404,
    '/console/projects/%00': 404,
    [`${HOME}/runs/%00`]: 404,
    [`${HOME}/find?q=%00`]: 200,
    [`${HOME}/runs?before=x`]: 400,
    [`${HOME}?last=7`]: 400,
    [`${HOME}/source?provider=wiki&id=%00`]: 400,
  }
  for (const [path, expected] of Object.entries(statuses)) {
    const { status, headers } = await get(path)
    expect([path, status]).toEqual([path, expected])
    expect(headers.get('content-security-policy')).toMatch(/^default-src 'none';.*frame-ancestors 'none'/)
    expect(headers.get('content-security-policy')).not.toContain('unsafe')
    expect(headers.get('cache-control')).toBe('no-store')
  }
  expect((await get(`${HOME}/source?provider=wiki`)).text).toMatch(/ id is /)
  expect((await post('/console/sign-in', { key: 'k'.repeat(9000) })).status).toBe(413)
})
