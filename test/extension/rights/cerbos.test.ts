import { beforeAll, expect, test } from 'vitest'
import { describeWith } from '../../support/programs.js'
import { scratchDir } from '../../support/scratch.js'
import { startCerbos } from '../../support/servers/cerbos.js'
import { openOne, patient } from '../support/reading.js'
import { blocksOf, openGated, recipe } from './gated.js'
import { echo, FORBIDDEN, RETRYABLE } from './support.js'

describeWith(['cerbos'], 'access against Cerbos', () => {
  const policy = blocksOf('Cerbos')[1]!
  let cerbos: Awaited<ReturnType<typeof startCerbos>>
  let entry: any

  beforeAll(async () => {
    cerbos = await startCerbos(policy)
    const root = scratchDir({ 'hr/pay.md': 'pay', 'public/hours.md': 'hours' })
    entry = recipe('Cerbos', { 'http://127.0.0.1:3592': cerbos.url, './docs': root })
  })

  test('a right that is withdrawn denies the very next gate', async () => {
    const { read, gate, dropped } = await openGated(entry)
    const [pay, hours] = [await read(['hr/pay.md']), await read(['public/hours.md'])]
    expect([await gate(pay), await gate(pay, 'carol'), await gate(hours, 'carol')]).toEqual([
      'allow',
      FORBIDDEN,
      'allow',
    ])

    await cerbos.setPolicy(policy.replace('"alice", ', ''))
    expect([await gate(pay), await gate(pay, 'bob')]).toEqual([FORBIDDEN, 'allow'])
    expect(await dropped([pay, hours])).toEqual([['pay']])
    await cerbos.setPolicy(policy)
    expect(await gate(pay)).toBe('allow')
  })

  test('each member of an audience gets their own decision', async () => {
    const { read, gate } = await openGated(entry)
    const both = await read(['public/hours.md', 'hr/pay.md'])
    expect(await gate(both, 'alice', { audience: ['bob'] })).toBe('allow')
    expect(await gate(both, 'alice', { audience: ['bob', 'carol'] })).toBe(FORBIDDEN)
    const audience = Array.from({ length: 60 }, (_, index) => `guest-${index}`)
    expect(await gate(await read(['public/hours.md']), 'alice', { audience })).toBe('allow')
  })

  test('while it is stopped the denial is retryable, and filter drops nothing', async () => {
    const { read, gate, dropped } = await openGated(entry)
    const pay = await read(['hr/pay.md'])
    await cerbos.stop()
    expect([await gate(pay), await dropped([pay])]).toEqual([`retry: ${RETRYABLE}`, `retry: ${RETRYABLE}`])
    await cerbos.start()
    expect([await gate(pay), await dropped([pay])]).toEqual(['allow', []])
  })

  test('actors who share a request each get their own decisions', async () => {
    const ids = Array.from({ length: 20 }, (_, index) => `${index % 3 ? 'hr' : 'public'}/${index}`)
    const { see } = await openOne({ ...echo().provider, access: entry.access })
    const [signal, actors] = [patient(), ['carol', 'alice', 'dave', 'bob']]
    const alone = await Promise.all(actors.map((actor) => see(ids, { actor })))
    expect(alone[0]).not.toEqual(alone[1])
    expect(await Promise.all(actors.map((actor) => see(ids, { actor, signal })))).toEqual(alone)
  })

  test('more sources than it takes in one request each get their own decision', async () => {
    const ids = Array.from({ length: 130 }, (_, index) => `${index % 3 ? 'hr' : 'public'}/é "${index}"`)
    const { see } = await openOne({ ...echo().provider, access: entry.access })
    expect(await see(ids, { actor: 'carol' })).toEqual(ids.map((id) => (id.startsWith('hr') ? FORBIDDEN : id)))
  })
})
