// What a page prints for the reader to run must work as printed.
import { beforeAll, expect, test } from 'vitest'
import { runCommand } from '../support/gateway.js'
import { success } from '../support/project.js'
import { signIn, startWorld } from './support.js'

let world: Awaited<ReturnType<typeof startWorld>>

beforeAll(async () => {
  world = await startWorld()
})

async function hintOn(page: string, start: string): Promise<string[]> {
  const { html } = await (await signIn(world.gateway.url)).get(page)
  const [, hint = ''] = new RegExp(`<code>${start} ([^<]+)</code>`).exec(html) ?? []
  return hint.replaceAll('&amp;', '&').split(' ')
}

test("the request on a source's page lists the steps that the page leaves out", async () => {
  const id = "Q&A #1/it's 100% + ü?.md "
  const project = await world.project({ [id]: 'text' })
  const steps: string[] = []
  for (let runs = 0; runs < 101; runs++) steps.push(await (await project.newRun()).step('reads', [id]))
  const page = `/console/projects/${project.id}/source?provider=wiki&id=${encodeURIComponent(id)}`
  const [path] = await hintOn(page, 'GET')
  const first = success(await world.gateway.call('GET', path))
  const second = success(await world.gateway.call('GET', `${path}&cursor=${first.next}`))
  expect([...first.steps, ...second.steps].map((step) => step.id)).toEqual(steps)
})

test('the command on an incidents page that is cut short reads all of its period', async () => {
  const project = await world.project()
  const run = await project.newRun()
  const unknown = Array.from({ length: 1000 }, (_, index) => `${index}`.padEnd(128, 'x'))
  for (let times = 0; times < 45; times++) success(await run.filter(unknown))
  const page = `/console/projects/${project.id}/incidents?days=30&reason=provenance_unknown`
  const args = await hintOn(page, 'source-recheck')
  const { stdout } = await runCommand('source-recheck', [...args, '--config', world.gateway.config, '--json'])
  const { since, until, complete, total } = JSON.parse(stdout)
  expect([complete, total.filtered]).toEqual([true, 45])
  expect(Math.round((Date.parse(until) - Date.parse(since)) / 86_400_000)).toBe(30)
})
