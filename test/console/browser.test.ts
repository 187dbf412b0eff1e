import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { beforeAll, expect } from 'vitest'
import { browserTest, openPage } from '../support/browser.js'
import { ADMIN_KEY } from '../support/gateway.js'
import { outcome, source, success } from '../support/project.js'
import { staleDraft, startWorld } from './support.js'

let world: Awaited<ReturnType<typeof startWorld>>

beforeAll(async () => {
  world = await startWorld()
})

async function signedInAt(path: string, options: object = {}) {
  const { page, complaints } = await openPage(options)
  await page.goto(world.gateway.url + path)
  await page.getByLabel('API key').fill(ADMIN_KEY)
  await page.keyboard.press('Enter')
  await page.waitForURL(world.gateway.url + path)
  return { page, complaints }
}

browserTest("from sign-in to a denial's cause, and on to a revocation", async () => {
  const project = await world.project()
  const { run, draft } = await staleDraft(project)
  const { page, complaints } = await signedInAt('/console')
  await page.getByRole('link', { name: project.id }).click()
  await page.getByRole('link', { name: 'wiki/a has changed since it was read.' }).click()
  await page.getByText('Discard 2 steps and run them again, in this order: policy, draft.').waitFor()
  expect((await page.locator('.box.on-path title').allTextContents()).sort()).toEqual([
    'Start publish: denied',
    'draft: redo',
    'policy: redo',
    'wiki/a: source_changed',
  ])
  expect(await page.locator('.diagram .line.on-path').count()).toBe(3)

  await page.locator('.diagram a', { hasText: 'wiki/a' }).click()
  await page.getByText('Revoke this source').press('Enter')
  expect(await page.locator('.danger form').innerText()).toContain('2 steps, in 1 run, for 1 actor')
  await page.keyboard.press('Tab')
  await page.keyboard.press('Enter')
  await page.getByRole('status').getByText('Revoked').waitFor()
  expect(outcome(await run.gate([draft]))).toEqual(['source_revoked a'])

  await page.waitForLoadState()
  await page.keyboard.press('/')
  await page.keyboard.type(`${run.id}\n`)
  await page.getByRole('heading', { name: 'An admin has revoked wiki/a.' }).waitFor()
  expect(await page.evaluate('document.cookie')).toBe('')
  await page.getByRole('button', { name: 'Sign out' }).click()
  await page.getByLabel('API key').waitFor()
  expect(await page.context().cookies()).toEqual([])
  expect(complaints).toEqual([])
})

browserTest("users' text stays text on every page, and none overflows a phone", async () => {
  const markup = `"'><img src=x onerror=alert(1) data-planted></title></svg><script>alert(2)</script>`
  const id = `${markup} & #?%41+\r\n\u202e${'x'.repeat(300)}`
  const project = await world.project({ [id]: { text: 'one', revision: markup } })
  const run = await project.newRun(markup, { labels: { [markup]: markup } })
  const step = await run.start(markup)
  await run.settle(success(await run.attempt(step, await run.items(id), { model: markup })).attempt.id)
  await run.finish(step)
  project.shelf.put(id, 'two')
  const { decision } = (await run.tryStart(markup, [step])).body
  const path = `/console/projects/${project.id}`
  const { page, complaints } = await signedInAt(`${path}/decisions/${decision.id}`, {
    viewport: { width: 360, height: 700 },
    colorScheme: 'dark',
  })
  await page.locator('.answer .source').click()
  await page.getByText('Revoke this source').click()
  await page.getByRole('button', { name: 'Revoke it' }).click()
  await page.getByRole('status').waitFor()
  expect((await project.get('/revocations')).body.revocations[0].source).toEqual(source(id))

  const records = [
    `/runs/${run.id}`,
    `/steps/${step}`,
    `/decisions/${decision.id}`,
    `/source?${new URLSearchParams(source(id))}`,
  ]
  for (const rest of [
    '',
    '/incidents',
    '/runs',
    '/decisions',
    '/revocations',
    '/find?q=<img src=x onerror=alert(1) data-planted>',
    ...records,
  ]) {
    await page.goto(world.gateway.url + path + rest)
    const text = await page.locator('main').innerText()
    expect(text, rest).toContain('<img src=x onerror=alert(1) data-planted>')
    expect(text, rest).not.toContain('\u202e')
    expect(await page.locator('[data-planted], body script').count(), rest).toBe(0)
    expect(await page.evaluate('document.documentElement.scrollWidth'), rest).toBe(360)
  }
  expect(complaints).toEqual([])
})

browserTest('a run of 200 steps has a line for each, and its path in short', async () => {
  const project = await world.project()
  const run = await project.newRun()
  const plan = await run.step('plan')
  const parts: string[] = []
  for (let n = 0; n < 198; n++) parts.push(await run.step(`part-${n}`, n === 77 ? ['a'] : [], [plan]))
  const report = await run.step('report', [], parts)
  project.shelf.put('a', 'edited')
  await run.tryStart('publish', [report])
  const { page, complaints } = await signedInAt(`/console/projects/${project.id}/runs/${run.id}`)
  expect(await page.locator('.box text:not(.under)').allTextContents()).toEqual([
    'wiki/a',
    'part-77',
    'report',
    'Start publish',
  ])
  expect(await page.locator('.rails li').count()).toBe(201)
  const [lines, rows] = [await page.locator('.rails svg').boundingBox(), await page.locator('.rails ol').boundingBox()]
  expect(lines!.width).toBeLessThan(60)
  expect(lines!.height).toBe(rows!.height)
  await page.getByRole('link', { name: '2 on the path' }).click()
  await page.waitForURL(/show=path/)
  expect(await page.locator('.rails .name').allTextContents()).toEqual(['part-77', 'report', 'Start publish'])
  expect(complaints).toEqual([])
})

browserTest("a step's proof is downloaded, and source-recheck/verify checks it in the browser", async () => {
  const project = await world.project()
  const { path, draft } = await staleDraft(project)
  const { page, complaints } = await signedInAt(`${path}/steps/${draft}`)
  const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('Download its proof').click()])
  expect(download.suggestedFilename()).toBe(`${draft}.proof.json`)
  const bundle = readFileSync(await download.path(), 'utf8')
  const [key] = (await project.get('/ledger/keys')).body.keys

  // The built files as they are, with no bundler.
  const { exports } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'))
  const imports = { 'source-recheck/verify': exports['./verify'].default, '@noble/': './node_modules/@noble/' }
  await page.route(`${world.gateway.url}/package/**`, (route) => {
    const file = route.request().url().split('/package/')[1]
    if (file) return route.fulfill({ path: fileURLToPath(new URL(`../../${file}`, import.meta.url)) })
    const body = `<link rel="icon" href="data:,"><script type="importmap">${JSON.stringify({ imports })}</script>`
    return route.fulfill({ contentType: 'text/html', body })
  })
  await page.goto(`${world.gateway.url}/package/`)
  const verify = (text: string): Promise<any> =>
    page.evaluate(
      `import('source-recheck/verify').then(({ verifyBundle }) => verifyBundle(${text}, ${JSON.stringify(key)}))`,
    )
  expect((await verify(bundle)).steps.map(({ name }) => name).sort()).toEqual(['draft', 'order', 'policy'])
  await expect(verify(bundle.replace('policy', 'pelican'))).rejects.toThrow('VerificationError')
  expect(complaints).toEqual([])
})
