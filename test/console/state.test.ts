// What is stale and what is repaired, and how it is drawn, in a browser on both stores.
import type { Page } from 'playwright-core'
import { beforeAll, describe, expect } from 'vitest'
import { browserTest, openPage } from '../support/browser.js'
import { ADMIN_KEY } from '../support/gateway.js'
import { outcome, sha256, source, success } from '../support/project.js'
import { stores } from '../support/scratch.js'
import { staleDraft, startReplicas } from './support.js'

describe.each(stores)('on %s', (store) => {
  let world: Awaited<ReturnType<typeof startReplicas>>
  let signedIn: Promise<Page> | undefined

  beforeAll(async () => {
    world = await startReplicas(store)
  })

  async function signIn() {
    const { page } = await openPage()
    await page.goto(`${world.url}/console/sign-in#${ADMIN_KEY}`)
    await Promise.all([page.waitForEvent('load'), page.getByRole('button', { name: 'Sign in' }).click()])
    return page
  }

  async function operator(pages?: object) {
    signedIn ??= signIn()
    const [page, project] = [await signedIn, await world.project(pages)]
    await page.setViewportSize({ width: 1280, height: 800 })
    const home = `/console/projects/${project.id}`
    const open = (kind: string, id: string) => page.goto(`${world.url}${home}/${kind}s/${id}`)
    const texts = (selector: string) => page.locator(selector).allInnerTexts()
    /** The state, then each piece of advice. */
    async function stateOf(kind: string, id: string) {
      await open(kind, id)
      return texts('.state .badge, .state li')
    }
    return { page, project, home, open, texts, stateOf }
  }

  browserTest('a run, its steps and its denial go from stale to discarded to repaired', async () => {
    const { project, texts, stateOf } = await operator()
    const { run, policy, order, draft, decision } = await staleDraft(project)
    const aside = await run.step('aside')
    await run.gate([order])
    project.shelf.put('b', { status: 'unavailable' })
    await run.gate([order])
    project.shelf.put('b', 'second page')
    const stale = ['Stale', 'Discard 2 steps and run them again, in this order: policy, draft.']
    const subjects = { run: run.id, step: draft, decision: decision.id }
    for (const [kind, id] of Object.entries(subjects)) {
      expect(await stateOf(kind, id), kind).toEqual(stale)
      expect((await texts('main'))[0]).toContain('wiki/a has changed since it was read.')
      expect((await texts('main'))[0]).not.toMatch(/passed \d/)
    }
    for (const id of [order, aside]) expect(await stateOf('step', id)).toEqual(['Not denied'])

    await run.discard(policy)
    const discarded = ['Discarded', 'Run 2 discarded steps again, in this order: policy, draft.']
    for (const kind of ['run', 'decision']) {
      expect(await stateOf(kind, subjects[kind])).toEqual(discarded)
      expect((await texts('main'))[0]).not.toMatch(/redo|Discard 2/)
    }
    const newPolicy = await run.step('policy', ['a'])
    expect(await stateOf('run', run.id)).toEqual(['Discarded', 'Run 1 discarded step again: draft.'])
    expect((await stateOf('step', draft))[0]).toBe('Discarded')
    const newDraft = await run.step('draft', [], [newPolicy, order])
    expect(await stateOf('step', draft)).toEqual(['Replaced', 'Use the step that ran in its place: draft #6.'])
    expect(await stateOf('step', newDraft)).toEqual(['Not denied'])
    expect(await stateOf('decision', decision.id)).toEqual([
      'Repaired',
      'Send the request again, with the new outputs.',
    ])
    await run.step('publish', [], [newDraft])
    expect(await stateOf('decision', decision.id)).toEqual(['Repaired'])
    expect(await stateOf('run', run.id)).toEqual(['Repaired'])
    expect(await texts('.answer, li.on-path')).toEqual([])

    // A caller that still holds the old draft does not make it due again.
    expect(outcome(await run.gate([draft]))).toContain('output_discarded')
    expect((await stateOf('step', draft))[0]).toBe('Replaced')
    expect((await stateOf('run', run.id)).join(' ')).toMatch(
      /^Not resolved Use the output of the step that replaced it\.$/,
    )
  })

  browserTest('the discard of a long chat counts, also of the steps that are not drawn', async () => {
    const { project, stateOf } = await operator()
    const run = await project.newRun()
    const first = await run.step('turn', ['a'])
    for (let round = 0; round < 40; round++)
      await Promise.all(Array.from({ length: 10 }, () => run.start('turn', [first])))
    project.shelf.put('a', 'edited')
    await run.tryStart('turn', 'all')
    expect((await stateOf('run', run.id))[1]).toMatch(/^Discard 401 steps .*: turn #1, turn #2, .* and 393 more\.$/)
    await run.discard(first)
    expect((await stateOf('run', run.id))[1]).toMatch(/^Run 401 discarded steps again/)
    await run.step('turn', ['a'], 'all')
    expect(await stateOf('run', run.id)).toEqual(['Repaired'])
  })

  browserTest('a change with an outage has one plan, and an outage alone has nothing to redo', async () => {
    const { project, stateOf } = await operator()
    const { run, order, draft } = await staleDraft(project)
    const other = await project.newRun()
    project.shelf.put('b', { status: 'unavailable' })
    expect(outcome(await run.gate([draft]))).toEqual(['provider_unavailable b', 'source_changed a'])
    const restore = 'Run "source-recheck doctor", and restore the provider.'
    const discard = 'Discard 2 steps and run them again, in this order: policy, draft.'
    expect(await stateOf('run', run.id)).toEqual(['Stale', restore, discard])
    await other.gate([order])
    await other.gate([])
    const again = 'Then send the request again: nothing has to be redone.'
    expect(await stateOf('run', other.id)).toEqual(['Not checked', restore, again])
    project.shelf.put('b', 'second page')
    await other.gate([order])
    expect(await stateOf('run', other.id)).toEqual(['Passed since'])
    await run.post('/end')
    expect((await stateOf('run', run.id))[1]).toMatch(/^The run has ended.* without: policy, draft\.$/)
    await run.post('/halt')
    for (const [kind, id] of Object.entries({ run: run.id, step: order }))
      expect(await stateOf(kind, id)).toEqual(['Blocked', expect.not.stringContaining('Discard')])
  })

  browserTest('a right that is back, or a revocation that is lifted, leaves nothing to redo', async () => {
    const { project, stateOf } = await operator()
    const run = await project.newRun()
    const note = await run.step('note', ['a'])
    const { revocation } = success(await project.post('/revocations', { source: source('a') }))
    expect((await stateOf('step', note))[0]).toBe('Blocked')
    await run.gate([note])
    expect((await stateOf('step', note))[0]).toBe('Stale')
    await world.gateway.call('DELETE', `${project.path}/revocations/${revocation.id}`)
    expect(await stateOf('step', note)).toEqual(['Cause removed', 'Send the request again: nothing has to be redone.'])
    project.shelf.put('a', { text: 'first page', only: [] })
    await run.gate([note])
    project.shelf.put('a', 'first page')
    expect((await stateOf('run', run.id))[0]).toBe('Stale')
    await run.step('next', [], 'all')
    for (const [kind, id] of Object.entries({ run: run.id, step: note }))
      expect(await stateOf(kind, id)).toEqual(['Passed since'])
  })

  browserTest('what a filter, a reread or an own edit got past is stale, and what passed is not', async () => {
    const { project, stateOf } = await operator()
    const run = await project.newRun()
    const [old, order, memory] = [
      await run.step('old', ['a']),
      await run.step('order', ['b']),
      await run.step('memory', ['c']),
    ]
    const [uncovered, refund] = [await run.step('uncovered', [], [old]), await run.start('refund', [order])]
    success(await project.post(`/steps/${refund}/writes`, { source: source('b'), sourceHash: sha256('edited') }))
    await run.finish(refund)
    const shared = await run.step('shared', ['c'])
    for (const id of ['a', 'b', 'c']) project.shelf.put(id, 'edited')
    await run.gate([old, order])
    const turn = await run.start('turn', [old], { onChange: 'reread' })
    await run.settle(success(await run.attempt(turn, await run.items('a'))).attempt.id)
    await run.finish(turn)
    expect(outcome(await run.gate([turn, refund]))).toBe('allow')
    await run.filter([memory])
    await (await project.newRun('bob')).gate([shared])
    const expected = { Stale: [old, order, memory, uncovered, shared], 'Not denied': [turn, refund] }
    for (const [state, ids] of Object.entries(expected))
      for (const [index, id] of ids.entries()) expect((await stateOf('step', id))[0], `${index}`).toBe(state)
    expect(await stateOf('run', run.id)).toEqual(['Passed since'])
  })

  browserTest('only those are hit who hold an outdated version, or have lost the right', async () => {
    const { project, open, texts } = await operator()
    const reader = async (actor: string, id = 'a') => {
      const run = await project.newRun(actor)
      return { run, step: await run.step('reads', [id]) }
    }
    const oldest = await reader('olga')
    project.shelf.put('a', 'second version')
    const [alice, bob, gone] = [await reader('alice'), await reader('bob'), await reader('gina')]
    await bob.run.step('builds', [], 'all')
    await gone.run.discard(gone.step)
    project.shelf.put('a', 'third version')
    await reader('nina')
    async function hitBy({ run, step }: typeof alice) {
      await open('decision', (await run.gate([step])).body.decision.id)
      return (await texts('.halves > div + div small')).join('\n')
    }
    expect(await hitBy(alice)).toBe(
      `Built on an outdated version, in other runs: 3 steps, in 2 runs, for 2 actors.\n${bob.run.id} of bob\n${oldest.run.id} of olga`,
    )
    const [first, second] = [await reader('alice', 'b'), await reader('alice', 'b'), await reader('bob', 'b')]
    project.shelf.put('b', { text: 'second page', only: ['bob'] })
    expect(await hitBy(first)).toBe(
      `This is known of alice alone. In other runs: 1 step, in 1 run, for 1 actor.\n${second.run.id} of alice`,
    )
  })

  browserTest('the short path has the headline source and no loop, also on a narrow screen', async () => {
    const ids = ['a', 'b', 'c', 'd', 'e']
    const { page, project, open, texts } = await operator(Object.fromEntries(ids.map((id) => [id, id])))
    const run = await project.newRun()
    const steps: string[] = []
    for (let n = 0; n < 25; n++) steps.push(await run.step('turn', n % 5 === 0 ? [ids[n / 5]] : [], steps.slice(-1)))
    for (const id of ids) project.shelf.put(id, 'edited')
    const { decision } = (await run.tryStart('publish', steps.slice(-1))).body
    const headline = `wiki/${decision.reasons[0].source.id}`
    await open('decision', decision.id)
    expect(await texts('h1')).toEqual([`${headline} has changed since it was read.`])
    const titles = await page.locator('.box text:not(.under)').allTextContents()
    expect(titles).toEqual(expect.arrayContaining([headline, '2 more sources', '22 more steps', 'Start publish']))
    expect(new Set(titles).size).toBe(9)
    const spans: number[] = await page.evaluate(
      "[...document.querySelectorAll('.diagram .line')].map((line) => line.getPointAtLength(1e6).x - line.getPointAtLength(0).x)",
    )
    expect(spans.map(Math.sign)).toEqual(Array(8).fill(1))

    for (const width of [899, 360]) {
      await page.setViewportSize({ width, height: 700 })
      const way = page.locator('.ways ol').first()
      expect(await way.isVisible()).toBe(true)
      expect(await way.innerText()).toMatch(
        new RegExp(`^${headline} source_changed\\s+turn #\\d+ .*Start publish denied$`, 's'),
      )
      expect((await page.locator('.rails .chip.on-path').first().boundingBox())!.width).toBeGreaterThan(40)
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(width)
    }
    expect(new Set(await texts('.rails .name')).size).toBe(26)
    await page.locator('.state').getByRole('link', { name: 'turn #3' }).click()
    await page.waitForURL(new RegExp(`/steps/${steps[2]}$`))
    expect(await texts('.heading .kind')).toEqual(['Step #3 of its run'])
  })

  browserTest('provenance_unknown says which output', async () => {
    const { page, project, home, open, texts } = await operator()
    const [bob, run] = [await project.newRun('bob'), await project.newRun()]
    const recall = await run.step('recall', [], [await bob.step('memory')])
    success(await project.post('/erase', { actor: 'bob' }))
    const show = async (uses: unknown[]) => open('decision', (await run.gate(uses)).body.decision.id)
    await show(['lost-7'])
    expect((await texts('h1'))[0]).toContain('The output of lost-7 was used')
    expect(await page.locator('.box title').allTextContents()).toContain('lost-7: provenance_unknown')
    await show([recall])
    expect((await texts('h1'))[0]).toContain('An output used by recall was erased')
    expect(await page.locator('.answer').getByRole('link', { name: 'recall' }).getAttribute('href')).toBe(
      `${home}/steps/${recall}`,
    )
    await show([{ name: 'summary', outputSha256: sha256('') }])
    expect((await texts('.answer'))[0]).toContain('The name is "summary".')
  })
})
