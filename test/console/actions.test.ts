// What an operator does in a browser, on SQLite and on Postgres. There, pages and gates go to different replicas.
import { join } from 'node:path'
import { beforeAll, describe, expect } from 'vitest'
import { browserTest, openPage } from '../support/browser.js'
import { ADMIN_KEY, runCommand } from '../support/gateway.js'
import { outcome, success } from '../support/project.js'
import { scratchDir, stores } from '../support/scratch.js'
import { signIn, staleDraft, startReplicas, startWorld } from './support.js'

describe.each(stores)('on %s', (store) => {
  let world: Awaited<ReturnType<typeof startReplicas>>
  let url: string

  beforeAll(async () => {
    world = await startReplicas(store)
    url = world.url
  })

  async function operator(project: { id: string }, rest = '', key = ADMIN_KEY) {
    const { page, complaints } = await openPage()
    const home = `${url}/console/projects/${project.id}`
    const press = async (name: string) => {
      await Promise.all([page.waitForEvent('load'), page.getByRole('button', { name }).click()])
    }
    async function enter() {
      await page.getByLabel('API key').fill(key)
      await press('Sign in')
    }
    async function find(text: string) {
      await page.getByLabel('Find').fill(text)
      await Promise.all([page.waitForEvent('load'), page.keyboard.press('Enter')])
    }
    async function act(summary: string, button: string) {
      await page.getByText(summary).click()
      await press(button)
    }
    await page.goto(home + rest)
    await enter()
    return { page, complaints, home, enter, find, act, press, text: () => page.locator('main').innerText() }
  }

  browserTest('a person is found, revoked and lifted, a run is halted, and an erasure is counted first', async () => {
    const project = await world.project()
    const [bob, alice] = [await project.newRun('bob'), await project.newRun('alice')]
    const memory = await bob.step('memory', ['a'])
    const recalled = await alice.step('recall', [], [memory])
    await alice.step('summary', [], 'all')
    const { page, complaints, home, find, act, text } = await operator(project)
    for (const name of ['bob', 'actor/bob']) {
      await find(name)
      expect(page.url()).toBe(`${home}/actor?name=bob`)
    }
    await act('Revoke this actor', 'Revoke them')
    expect(outcome(await bob.gate([]))).toEqual(['actor_revoked'])
    await page.goto(`${home}/runs`)
    expect(await page.locator('tr', { hasText: 'revoked' }).locator('a').allInnerTexts()).toEqual([bob.id, 'bob'])
    await find('bob')
    await act('Lift…', 'Lift the revocation')
    expect([page.url(), outcome(await bob.gate([]))]).toEqual([`${home}/actor?name=bob`, 'allow'])

    await page.goto(`${home}/runs/${bob.id}`)
    await act('Halt this run', 'Halt it')
    expect(outcome(await alice.gate([recalled]))).toEqual(['output_halted'])
    await page.goto(`${home}/actor?name=bob`)
    await page.getByText('See what erasing would do').click()
    await page.getByText('make 2 outputs of 1 other actor unusable, in 1 run').waitFor()
    const wouldErase = { runs: 1, otherOutputs: 2, otherRuns: 1, otherActors: 1 }
    expect(success(await project.post('/erase', { actor: 'bob', dryRun: true }))).toEqual({ erasedRuns: 0, wouldErase })
    const idle = await project.post('/erase', { idleBefore: '2999-01-01T00:00:00Z', dryRun: true })
    expect(idle.body.wouldErase).toEqual({ runs: 2, otherOutputs: 0, otherRuns: 0, otherActors: 0 })
    await act('Erase this actor', 'Erase for good')
    expect(await text()).toMatch(/The erasure is done.*No run has this actor/s)
    await page.getByText('Revoke this actor').click()
    await page.getByRole('button', { name: 'Revoke them' }).click()
    expect(await page.locator('input:invalid[type=checkbox]').count()).toBe(1)
    expect(outcome(await alice.gate([recalled]))).toEqual(['provenance_unknown'])
    expect(complaints).toEqual([])
  })

  browserTest('sources are listed and found, and one that only looks the same is not revoked by mistake', async () => {
    const ids = ['hr/salaries.md', 'plan 1.md', 'notes ', ...Array.from({ length: 250 }, (_, n) => `x${n}`)]
    const [project, other] = [await world.project(Object.fromEntries(ids.map((id) => [id, id]))), await world.project()]
    const run = await project.newRun()
    await (await other.newRun()).step('elsewhere', ['a'])
    const step = await run.start('reads')
    const { attempt } = success(await run.attempt(step, await run.items(...ids)))
    const { page, complaints, home, find, text } = await operator(project, '/sources')
    const listed: string[] = []
    for (let link: string | null = '/'; link; ) {
      listed.push(...(await page.locator('.lines a').allInnerTexts()))
      link = (await page.getByText('Further').count()) ? await page.getByText('Further').getAttribute('href') : null
      if (link) await page.goto(url + link)
    }
    expect(listed).toEqual(ids.toSorted().map((id) => `wiki/${id.replace(/ $/, '\\u0020')}`))

    await find('SALARIES.md')
    expect(await text()).toContain('The source wiki/hr/salaries.md')
    const places = {
      'https://wiki.example.test/docs/plan%201.md#top': '/source?provider=wiki&id=plan+1.md',
      'wiki/hr/sala\u200bries.md ': '/source?provider=wiki&id=hr%2Fsalaries.md',
      'wiki/notes': '/source?provider=wiki&id=notes+',
      [attempt.id]: `/steps/${step}`,
    }
    for (const [typed, place] of Object.entries(places)) {
      await find(typed)
      expect(page.url()).toBe(home + place)
    }

    await page.goto(`${home}/source?provider=wiki&id=notes`)
    await page.getByText('Revoke this source').click()
    await page.getByRole('button', { name: 'Revoke it' }).click()
    expect(await text()).toMatch(/look the same\s+wiki\/notes\\u0020.*in this project.*No step has read/s)
    const { post } = await signIn(url)
    const path = `/console/projects/${project.id}/source`
    expect((await post(`${path}?provider=actor&id=bob`)).status).toBe(400)
    expect(success(await project.get('/revocations')).revocations).toEqual([])
    const there = await signIn(world.gateway.url)
    await Promise.all([post, there.post, post, there.post].map((send) => send(`${path}?provider=wiki&id=x1`)))
    expect(success(await project.get('/revocations')).revocations).toHaveLength(1)
    await page.goto(`${home}/sources?q=x1`)
    expect(await page.locator('li', { hasText: 'revoked' }).locator('a').allInnerTexts()).toEqual(['wiki/x1'])
    expect(complaints).toEqual([])
  })

  browserTest('no form, link or way back is lost', async () => {
    const project = await world.project()
    const { run, draft } = await staleDraft(project)
    const { page, home, enter, act, text } = await operator(project, `/runs/${run.id}/#steps`)
    expect(page.url()).toBe(`${home}/runs/${run.id}/#steps`)

    const source = `${home}/source?provider=wiki&id=a`
    await page.goto(source)
    await page.context().clearCookies()
    await act('Revoke this source', 'Revoke it')
    expect(await text()).toContain('nothing was changed')
    await enter()
    await act('Revoke this source', 'Revoke it')
    const [{ id }] = success(await project.get('/revocations')).revocations
    await world.gateway.call('DELETE', `${project.path}/revocations/${id}`)
    await act('Lift…', 'Lift the revocation')
    expect([page.url(), await text()]).toEqual([source, expect.stringContaining('Revoke this source')])

    await page.goto(`${home}/steps/${draft}`)
    const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Download its proof').click()])
    const cwd = scratchDir()
    await download.saveAs(join(cwd, download.suggestedFilename()))
    const [, ...words] = (await page.locator('p.note code').innerText()).replaceAll("'", '').split(' ')
    expect((await runCommand('source-recheck', words, { cwd })).stdout).toContain(`Verified step ${draft}`)

    for (const rest of ['/runs/none', '/nothing']) {
      await page.goto(home + rest)
      expect(await page.locator('header.top').innerText()).toMatch(/Sign out.*Decisions/s)
    }
    const early = await operator({ id: 'later' }, '', (await world.newKey({ role: 'viewer', projects: ['later'] })).key)
    await early.press('Sign out')
    await early.page.getByLabel('API key').waitFor()
  })
})

/** Runs in the page: the lowest contrast of any text against what is behind it. */
const LOWEST_CONTRAST = `(() => {
  const pen = Object.assign(document.createElement('canvas'), { width: 1, height: 1 }).getContext('2d', { willReadFrequently: true })
  const luminance = (colours) => {
    for (const colour of colours) { pen.fillStyle = colour; pen.fillRect(0, 0, 1, 1) }
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((v) => (v <= 10 ? v / 255 / 12.92 : ((v / 255 + 0.055) / 1.055) ** 2.4))
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05
  }
  const behind = (node) => (node ? [...behind(node.parentElement), getComputedStyle(node).backgroundColor] : [])
  const texts = [...document.querySelectorAll('body :not(svg *)')].filter((node) => [...node.childNodes].some((each) => each.nodeType === 3))
  return Math.min(...texts.map((node) => {
    const [text, ground] = [luminance([getComputedStyle(node).color]), luminance(behind(node))]
    return Math.max(text / ground, ground / text)
  }))
})()`

browserTest('text has a contrast of 4.5 to 1, and long names leave the tables readable', async () => {
  const world = await startWorld()
  const long = 'long'.repeat(250)
  const project = await world.project({ a: 'one', b: 'two', [long]: 'three' })
  const { path, run } = await staleDraft(project)
  const other = await project.newRun(long, { id: 'r'.repeat(128) })
  const step = await other.step(long, [long])
  project.shelf.put(long, 'edited')
  await other.tryStart(long, [step])
  const { page } = await openPage()
  await page.goto(`${world.gateway.url}/console/sign-in#${ADMIN_KEY}`)
  await Promise.all([page.waitForEvent('load'), page.getByRole('button', { name: 'Sign in' }).click()])
  for (const rest of [
    '',
    '/runs',
    '/decisions',
    `/runs/${run.id}`,
    `/steps/${step}`,
    `/source?provider=wiki&id=${long}`,
  ]) {
    await page.goto(world.gateway.url + path + rest)
    for (const colorScheme of ['light', 'dark'] as const) {
      await page.emulateMedia({ colorScheme })
      expect(await page.evaluate(LOWEST_CONTRAST), `${rest} ${colorScheme}`).toBeGreaterThanOrEqual(4.5)
    }
    const heights: number[] = await page.evaluate("[...document.querySelectorAll('tr')].map((row) => row.offsetHeight)")
    expect(Math.max(...heights), rest).toBeLessThan(160)
    expect(await page.evaluate('document.documentElement.scrollWidth'), rest).toBe(1280)
  }
})
