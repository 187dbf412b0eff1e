import { describe, expect, test, vi } from 'vitest'
import { because, doc, kinds, worlds } from './world.js'

const audience = ['bob']
const forbidden = because('source_forbidden')

describe.each(kinds)('%s', (kind) => {
  const gateways = worlds(kind)
  async function world() {
    const opened = await gateways()
    opened.shelf.put('b', { text: 'beta', only: ['alice'] })
    return { ...opened, open: await opened.summarise('a'), inner: await opened.summarise('b') }
  }

  test('each gate takes an audience', async () => {
    const { run, open, inner } = await world()
    const body = vi.fn()
    expect(await run.use(open, { audience })).toBe('a')
    await expect(run.use(inner, { audience })).rejects.toMatchObject(forbidden)
    await expect(run.gate('all', { audience })).rejects.toMatchObject(forbidden)
    await expect(run.step('send', { uses: [inner], audience }, body)).rejects.toThrow(/^Denied: source_forbidden\.$/)
    expect(body).not.toHaveBeenCalled()
    for (const options of [{}, { onChange: 'reread' }, { onlyEnforced: true }] as const)
      expect((await run.filter([open, inner], { audience, ...options })).fresh).toEqual([open])
    await run.step('search', { uses: [] }, async (step) => {
      expect((await step.resolve({ sources: [doc('b')], audience })).items).toEqual([])
    })
  })

  test.each(['bob', [undefined], [''], null, Array(1)])('%j is no audience', async (wrong: any) => {
    const { run, open } = await world()
    await expect(run.use(open, { audience: wrong })).rejects.toThrow('`audience` must be a list')
  })

  test('a run refuses an audience, which it would not enforce', async () => {
    const { client } = await world()
    await expect(client.run({ actor: 'alice', audience } as any)).rejects.toThrow('A run takes no `audience`')
  })

  const ways = {
    read: ({ step }) => step.read(doc('b')),
    resolve: async ({ step }) => (await step.resolve({ sources: [doc('b')] })).items[0],
    use: ({ run, inner }) => run.use(inner),
    filter: async ({ run, inner }) => (await run.filter([inner])).fresh[0],
    'a filter that rereads': async ({ run, inner }) => (await run.filter([inner], { onChange: 'reread' })).fresh[0],
    'an inner step': ({ run, got }) => run.step('inner', { uses: [] }, async (own) => got(await own.read(doc('b')))),
    'an inner step of another run': ({ other, inner, got }) => other.step('inner', { uses: [inner] }, () => got(inner)),
    'a gate of another run': ({ other, inner }) => other.use(inner),
    "an outer step's read": ({ outer }) => outer.read(doc('b')),
    "an outer step's resolve": async ({ outer }) => (await outer.resolve({ sources: [doc('b')] })).items[0],
    "an outer step's use": ({ outer, inner }) => outer.use(inner),
  }

  test.each(Object.keys(ways))("a step's audience binds %s", async (way) => {
    const { run, client, inner } = await world()
    const other = await client.run({ actor: 'alice' })
    async function obtained(audience: string[]) {
      const got = vi.fn()
      const body = (outer) => async (step) => got(await ways[way]({ run, other, outer, step, inner, got }))
      await run
        .step('outer', { uses: [] }, (outer) => run.step('reply', { uses: [], audience }, body(outer)))
        .catch((error) => expect(error).toMatchObject(forbidden))
      return got.mock.calls.some(([value]) => value !== undefined)
    }
    expect([await obtained([]), await obtained(audience)]).toEqual([true, false])
  })

  test('a step with an audience does not start in a body that holds what they may not see', async () => {
    const { run } = await world()
    const send = vi.fn()
    const work = run.step('outer', { uses: [] }, async (outer) => {
      await outer.read(doc('b'))
      await run.step('send', { uses: [], audience }, send)
    })
    await expect(work).rejects.toMatchObject(forbidden)
    expect(send).not.toHaveBeenCalled()
  })
})
