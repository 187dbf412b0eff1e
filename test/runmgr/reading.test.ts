import { expect, test } from 'vitest'
import { outcome, redoOf, sha256, source, success } from '../support/project.js'
import { onBothStores } from '../support/suite.js'

const codes = (rejected) => rejected.map(({ code, source }) => `${code} ${source.id}`)

onBothStores('reading and manifests', (world) => {
  test('ranges and quotes are UTF-8 bytes, and never split a character', async () => {
    const { run } = await world({ a: 'añb añb' })
    const refs = [
      { quote: 'ñb' },
      { range: { start: 5, end: 9 } },
      { range: { start: 2, end: 4 } },
      { range: { start: 0, end: 2 } },
      { range: { start: 5, end: 10 } },
      { quote: 'x' },
      { sourceHash: sha256('older') },
    ]
    const { items, rejected } = success(
      await run.post('/resolve', { sources: refs.map((ref) => ({ ...source('a'), ...ref })) }),
    )
    expect(items).toMatchObject([
      { range: { start: 1, end: 4 }, text: 'ñb', inputSha256: sha256('ñb'), sourceHash: sha256('añb añb') },
      { text: 'añb' },
    ])
    expect(codes(rejected)).toEqual([...Array(4).fill('excerpt_not_found a'), 'source_changed a'])
  })

  test('bytes come back as base64, and can be included as they are', async () => {
    const bytes = Buffer.from([0xff, 0x80, 0x81, 0])
    const { run } = await world({ a: { base64: bytes.toString('base64') } })
    const items = await run.items({ ...source('a'), range: { start: 1, end: 3 } })
    expect(items).toMatchObject([{ base64: 'gIE=', sourceHash: sha256(bytes) }])
    expect(outcome(await run.attempt(await run.start('draft'), items))).toBe('allow')
  })

  test('search hits are hints: what is gone or forbidden is rejected, with none of its text', async () => {
    const { run, shelf } = await world({ a: 'menu', secret: { text: 'salaries', only: ['bob'] }, c: 'hours' })
    shelf.found = {
      candidates: [{ id: 'a' }, { id: 'secret', quote: 'salaries' }, { id: 'deleted' }],
      references: [{ id: 'c' }, { id: 'lost' }],
    }
    const answer = await run.post('/resolve', { provider: 'wiki', goal: 'anything' })
    expect(answer.body).toMatchObject({ items: [{ id: 'a' }], references: [source('c')] })
    expect(codes(answer.body.rejected)).toEqual([
      'source_forbidden secret',
      'source_missing deleted',
      'source_missing lost',
    ])
    expect(answer.text).not.toContain('salaries')
  })

  test('a read is all or nothing, unless it is partial', async () => {
    const { project, run, shelf } = await world()
    const step = await run.start('draft')
    expect(outcome(await run.read(step, 'a', 'absent'))).toEqual(['source_missing absent'])
    const partial = (...ids) => project.post(`/steps/${step}/read`, { sources: ids.map(source), partial: true })
    expect(codes(success(await partial('b', 'absent')).rejected)).toEqual(['source_missing absent'])
    shelf.put('c', { status: 'unavailable' })
    expect(outcome(await partial('a', 'c', 'absent'))).toEqual(['provider_unavailable c'])
    await run.finish(step)
    await run.gate([step])
    expect(shelf.asked.at(-1).sources).toEqual([{ id: 'b', content: true }])
  })

  test('a revoked source is not even asked for', async () => {
    const { project, run, shelf } = await world()
    await project.post('/revocations', { source: source('a') })
    expect(outcome(await run.read(await run.start('draft'), 'a'))).toEqual(['source_revoked a'])
    expect(shelf.asked).toEqual([])
    expect(await run.items({ provider: 'paged', id: 'a' })).toHaveLength(1)
  })

  test('one source asked for many times can not make a reply past the limit', async () => {
    const { run } = await world({ a: 'x'.repeat(1 << 20) })
    expect(outcome(await run.post('/resolve', { sources: Array(65).fill(source('a')) }))).toEqual(['limit_exceeded'])
  })

  test('evidence opens what this or an earlier attempt offered, until the step closes', async () => {
    const { project, run } = await world()
    const step = await run.start('agent')
    const offer = async (id) => success(await run.attempt(step, [], { offered: [source(id)] })).attempt.id
    const open = (attempt, id) => project.post(`/attempts/${attempt}/evidence`, source(id))
    const [early, late] = [await offer('a'), await offer('b')]
    expect(outcome(await open(early, 'b'))).toEqual(['reference_not_offered b'])
    await run.settle(late)
    for (const id of ['a', 'b', 'b']) expect(outcome(await open(late, id))).toBe('ok')
    const { attempt } = success(await project.get(`/attempts/${late}`))
    expect(attempt).toMatchObject({
      delivery: 'responded',
      offered: [source('b')],
      evidence: [source('a'), source('b')],
    })
    expect(JSON.stringify(attempt)).not.toContain('page')
    await run.finish(step)
    expect(outcome(await open(late, 'a'))).toBe('step_closed')
  })

  test('the receipt gate names the entry and the field, also in observe mode', async () => {
    const { project, run } = await world()
    await project.put({ mode: 'observe' })
    const step = await run.start('draft')
    const [good, other] = await run.items('a', 'b')
    for (const field of ['provider', 'id', 'revision', 'sourceHash', 'inputSha256']) {
      for (const value of [undefined, null, '']) {
        const { status, body } = await run.attempt(step, [good, { ...other, [field]: value }])
        expect([status, body.detail]).toEqual([422, expect.stringContaining(`included[1] lacks ${field},`)])
      }
    }
    expect((await run.attempt(step, [{ ...good, text: 'forged' }])).body.detail).toContain('included[0].text')
    expect(success(await run.finish(step)).step.status).toBe('succeeded')
  })

  test('a manifest is held against the provider, not trusted', async () => {
    const { project, run } = await world()
    const step = await run.start('draft')
    const [{ text: _, ...item }] = await run.items('a')
    expect(outcome(await run.attempt(step, [{ ...item, inputSha256: sha256('forged') }]))).toEqual(['source_changed a'])
    expect(outcome(await run.attempt(step, [{ ...item, range: { start: 0, end: 99 } }]))).toEqual([
      'excerpt_not_found a',
    ])
    const unknown = await run.attempt(step, [{ ...item, provider: 'nowhere' }], { id: 'try' })
    expect([outcome(unknown), redoOf(unknown)]).toEqual([['provider_unknown a'], []])
    expect(outcome(await project.get('/attempts/try'))).toBe('not_found')
  })

  test('an attempt covers a parallel round that is not settled yet', async () => {
    const { run, shelf } = await world()
    const step = await run.start('agent')
    success(await run.attempt(step, await run.items('a')))
    shelf.put('a', 'edited')
    const answer = await run.attempt(step, await run.items('b'))
    expect([outcome(answer), redoOf(answer)]).toEqual([['source_changed a'], ['agent']])
  })

  test("announcing the deletion of what is gone already does not excuse someone else's", async () => {
    const { project, run, shelf } = await world()
    const step = await run.start('agent')
    success(await run.attempt(step, [], { offered: [source('a')] }))
    shelf.pages.delete('a')
    success(await project.post(`/steps/${step}/writes`, { source: source('a'), sourceHash: null }))
    expect(outcome(await run.gate('all'))).toEqual(['source_missing a'])
  })

  test('own edits excuse a new revision and a deletion, but not a lost right', async () => {
    const { project, run, shelf } = await world({ a: { text: 'one', revision: '1' } })
    const step = await run.start('agent')
    await run.read(step, 'a')
    const announce = async (text) =>
      success(await project.post(`/steps/${step}/writes`, { source: source('a'), sourceHash: text && sha256(text) }))
    shelf.put('a', { text: 'one', revision: '2' })
    expect(outcome(await run.attempt(step))).toEqual(['source_changed a'])
    await announce('one')
    expect(outcome(await run.attempt(step))).toBe('allow')
    await announce(null)
    shelf.pages.delete('a')
    expect(outcome(await run.attempt(step))).toBe('allow')
    expect((await announce('two')).write).toMatchObject({ from: null, sourceHash: sha256('two') })
    shelf.put('a', 'two')
    expect(outcome(await run.attempt(step))).toBe('allow')
    shelf.put('a', { text: 'two', only: [] })
    expect(outcome(await run.attempt(step))).toEqual(['source_forbidden a'])
  })
})
