import { beforeAll, expect, onTestFinished, test, vi } from 'vitest'
import { createConsole } from '../../src/console/app.js'
import { ProviderHealth } from '../../src/server/telemetry/provider-health.js'
import { signIn, startWorld } from './support.js'

let world: Awaited<ReturnType<typeof startWorld>>

beforeAll(async () => {
  world = await startWorld()
})

/** Holds up to `most` pages at their look-up of the project, until they are released. */
function holdPages(project: string, most: number) {
  const { reader } = world.gateway.services.runtime.store
  const query = reader.query
  const held: (() => void)[] = []
  const spy = vi.spyOn(reader, 'query').mockImplementation(async (sql: string, values: any) => {
    if (held.length < most && sql.includes('from "projects"') && values?.[0] === project)
      await new Promise<void>((resolve) => held.push(resolve))
    return query(sql, values)
  })
  onTestFinished(() => spy.mockRestore())
  return {
    allHeld: () => vi.waitUntil(() => held.length === most, { timeout: 20_000 }),
    release: () => held.map((resolve) => resolve()),
  }
}

test('an admin reaches the form that revokes while viewers fill the console', async () => {
  const { id } = await world.project()
  const admin = await signIn(world.gateway.url)
  const viewer = await signIn(world.gateway.url, (await world.newKey({ role: 'viewer' })).key)
  const page = `/console/projects/${id}/source?provider=wiki&id=a`
  const { allHeld, release } = holdPages(id, 8)
  const looking = Array.from({ length: 8 }, () => viewer.get(page))
  await allHeld()
  const [refused, served] = [await viewer.get(page), await admin.get(page)]
  release()
  await Promise.all(looking)
  expect([refused.status, served.status]).toEqual([503, 200])
  expect(served.text).toContain('Revoke it')
})

test('a page that its reader has left logs no error', async () => {
  const { id } = await world.project()
  const { cookie } = await signIn(world.gateway.url)
  const logged = vi.spyOn(world.gateway.services.log, 'error')
  onTestFinished(() => logged.mockRestore())
  const { allHeld, release } = holdPages(id, 1)
  const leaving = new AbortController()
  const init = { headers: { cookie }, signal: leaving.signal }
  const { services } = world.gateway
  const pages = createConsole(services, new ProviderHealth(services.events, []))
  const page = pages.fetch(new Request(`${world.gateway.url}/console/projects/${id}`, init))
  await allHeld()
  leaving.abort()
  release()
  expect((await page).status).toBe(500)
  expect(logged).not.toHaveBeenCalled()
})

test("a step's page finds a denial that is too large for a list, and only if it concerns the step", async () => {
  const ids = Array.from({ length: 300 }, (_, index) => `${index}`.padEnd(1000, 'x'))
  const project = await world.project(Object.fromEntries(ids.map((id) => [id, 'first'])))
  const run = await project.newRun()
  const [reader, apart] = [await run.step('reads', ids), await run.step('apart')]
  for (const id of ids) project.shelf.put(id, 'edited')
  await run.gate([reader])
  const { get } = await signIn(world.gateway.url)
  const textOf = async (step: string) => (await get(`/console/projects/${project.id}/steps/${step}`)).text
  expect(await textOf(reader)).toContain('has changed since it was read')
  expect(await textOf(apart)).not.toContain('Denied')
})
