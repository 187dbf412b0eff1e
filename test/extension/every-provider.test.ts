import { beforeAll, describe, expect, test } from 'vitest'
import { checkProvider } from '../../src/extension/index.js'
import { sha256 } from '../../src/protocol/digest.js'
import { asker, MIB, openOne, patient } from './support/reading.js'
import { type World, worldNames, worlds } from './support/worlds.js'

describe.each(worldNames())('%s', (name) => {
  let world: World
  let provider: Awaited<ReturnType<typeof openOne>>
  beforeAll(async () => {
    world = await worlds[name]!()
    provider = await openOne(world.entry)
    await world.put('a.md', 'Ünïcode 文 😀')
    await world.put('b/é.md', 'second')
  })

  test('answers each id in its place, and hashes the bytes', async () => {
    expect(await provider.see(['b/é.md', 'absent', 'a.md'])).toEqual(['second', 'source_missing', 'Ünïcode 文 😀'])
    const [{ content }] = await provider.read(['a.md'])
    expect(content).toMatchObject({ sourceHash: sha256('Ünïcode 文 😀'), isText: true })
  })

  test.each([
    ['small', 'é'],
    ['large', 'é'.repeat(MIB)],
  ])('a gate gets the digests of a %s source and of its parts, and no content', async (id, text) => {
    await world.put(id, `ab${text}`)
    const end = Buffer.byteLength(text) + 2
    const { sourceHash, revision } = (await provider.read([id]))[0].content
    const observe = async (parts: any[]) =>
      (await provider.reader.observe(asker, [{ provider: 'p', id, content: true, parts }], patient())).observations
    const ranges = [0, 2, 3].map((start) => ({ start, end })).concat({ start: 0, end: end + 1 })
    const partHashes = [sha256(`ab${text}`), sha256(text), undefined, undefined]
    const [[whole], [withParts]] = [await observe([]), await observe(ranges)]
    expect(whole).toMatchObject({ digests: { sourceHash, revision, partHashes: [] } })
    expect(withParts).toMatchObject({ digests: { sourceHash, revision, partHashes } })
    expect(JSON.stringify([whole, withParts])).not.toMatch(/bytes|Buffer/)
  })

  test('gives no content where only the right was asked for', async () => {
    expect(await provider.read(['a.md'], { content: false })).toEqual([{ ok: true }])
  })

  test('passes the provider checks', async () => {
    const options = { actor: 'alice', ids: ['a.md', 'b/é.md'], forbiddenActor: world.allow && 'bob' }
    const { checks } = await checkProvider({ ...world.entry, batchSize: 20 }, { ...options, deadlineMs: 20_000 })
    expect(checks.filter(({ status }) => status === 'failed')).toEqual([])
  })

  test('reads a source of exactly the limit, and refuses one byte more', async () => {
    await world.put('edge', 'x'.repeat(16 * MIB))
    await world.put('over', 'x'.repeat(16 * MIB + 1))
    const [edge, over, small] = await provider.read(['edge', 'over', 'a.md'])
    expect([over.code, small.ok]).toEqual(['limit_exceeded', true])
    // The markup around the text counts towards a page's size.
    if (world.entry.selector) expect(edge.code).toBe('limit_exceeded')
    else expect(edge.content.sourceHash).toBe(sha256('x'.repeat(16 * MIB)))
  })
})
