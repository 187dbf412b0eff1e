// Lineages that take several pages to load. They are written straight to the store: through the API each step would recheck all before it.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { LineageLoader } from '../../src/runmgr/lineage/load.js'
import { newUid } from '../../src/store/uid.js'
import { outcome, redoOf, sha256, success } from '../support/project.js'
import { onBothStores, type World } from '../support/suite.js'
import { runs } from '../validation/settings.js'

interface Seeded {
  /** Positions of earlier steps. */
  parents?: number[]
  /** Uses the run's first steps, as `'all'` does. */
  through?: number
  sources?: string[]
}

const HASH = sha256('page')
const receiptOf = (id: string) => ({
  kind: 'read',
  match: 'exact',
  provider: 'wiki',
  id,
  revision: HASH,
  sourceHash: HASH,
  inputSha256: HASH,
})

/** A new run with these steps, all succeeded. A step's id is its uid. */
async function seed({ gateway, project, shelf }: World, steps: Seeded[]) {
  const { store } = gateway.services.runtime
  const [run, uids] = [newUid(), steps.map(() => newUid())]
  const facts: any[] = [{ kind: 'run.started', run, id: run, actor: 'alice', origin: 'user', labels: {} }]
  for (const [index, { parents = [], through, sources = [] }] of steps.entries()) {
    const [step, ordinal] = [uids[index], index + 1]
    const uses = [
      ...parents.map((parent) => ({ parent: uids[parent] })),
      ...(through ? [{ throughStep: through, throughDiscard: 0 }] : []),
    ]
    facts.push({
      kind: 'step.started',
      run,
      step,
      record: 1,
      id: step,
      name: `step-${index}`,
      ordinal,
      epoch: 1,
      requestSha256: HASH,
      uses,
    })
    if (sources.length > 0) facts.push({ kind: 'step.read', run, step, record: 2, receipts: sources.map(receiptOf) })
    const record = sources.length > 0 ? 3 : 2
    facts.push({
      kind: 'step.finished',
      run,
      step,
      record,
      status: 'succeeded',
      closedAfter: ordinal,
      requestSha256: HASH,
      outputSha256: HASH,
    })
    for (const id of sources) shelf.put(id, { text: 'page' })
  }
  while (facts.length > 0) {
    const part = facts.splice(0, 1000)
    await store.write({ project: project.id, plan: async () => ({ facts: part, result: undefined }) })
  }
  return { store, run, uids, gate: (uses: unknown) => project.post(`/runs/${run}/gate`, { uses }) }
}

const chain = (length: number): Seeded[] =>
  Array.from({ length }, (_, index) => (index === 0 ? { sources: ['first'] } : { parents: [index - 1] }))

const range = (length: number) => Array.from({ length }, (_, index) => index)

onBothStores('a long lineage', (world) => {
  test('a chain is followed to its first step, which a list and "all" both reach', async () => {
    const made = await world()
    const { uids, gate } = await seed(made, chain(4500))
    for (const uses of [[{ step: uids.at(-1) }], 'all']) {
      made.shelf.put('first', { text: 'page' })
      expect(success(await gate(uses)).decision.checkedSources).toBe(1)
      made.shelf.put('first', { text: 'changed' })
      const denied = await gate(uses)
      expect([outcome(denied), redoOf(denied).length]).toEqual([['source_changed first'], 4500])
    }
  })

  test.each([255, 256, 257, 4097])('a step with many edges or receipts keeps all %i', async (count) => {
    const made = await world()
    const sources = range(count).map((index) => `page-${index}`)
    const { store, uids } = await seed(made, [...range(count).map(() => ({})), { parents: range(count) }, { sources }])
    const lineage = await new LineageLoader(store.reader).needSteps(uids.slice(-2)).load()
    expect(lineage.steps).toHaveLength(count + 2)
    expect(
      lineage
        .get(uids.at(-1)!)!
        .recorded.map(({ id }) => id)
        .sort(),
    ).toEqual(sources.sort())
  })

  test('the pages together hold exactly the steps that the edges lead to', async () => {
    const made = await world()
    const jump = fc.record({
      back: fc.array(fc.integer({ min: 1, max: 1500 }), { maxLength: 2 }),
      usesAll: fc.nat(1500),
    })
    const property = fc.asyncProperty(fc.array(jump, { minLength: 2500, maxLength: 2500 }), async (jumps) => {
      const steps = jumps.map(({ back, usesAll }, index) => ({
        parents: [...new Set([1, ...back])].map((distance) => index - distance * 2).filter((parent) => parent >= 0),
        through: usesAll === 700 ? Math.floor(index * 0.9) : 0,
      }))
      const expected = new Set([steps.length - 1])
      for (const index of expected)
        for (const other of [...steps[index].parents, ...range(steps[index].through)]) expected.add(other)
      const { store, uids } = await seed(made, steps)
      const lineage = await new LineageLoader(store.reader).needSteps(uids.slice(-1)).load()
      expect(new Set(lineage.steps.map(({ uid }) => uid))).toEqual(new Set([...expected].map((index) => uids[index])))
    })
    await fc.assert(property, { ...runs(2), endOnFailure: true })
  })

  test('loading stops at the deadline, and says so', async () => {
    const { store, uids } = await seed(await world(), chain(4500))
    let queries = 0
    const reader = { ...store.reader, query: (...args: [any, any]) => ++queries && store.reader.query(...args) } as any
    const reason = { code: 'deadline_exceeded', detail: '' }
    const deadline: any = {
      pause() {},
      reason,
      get passed() {
        return queries > 0
      },
    }
    await expect(new LineageLoader(reader, { deadline }).needSteps(uids.slice(-1)).load()).rejects.toMatchObject({
      reason,
    })
    expect(queries).toBe(1)
  })

  test('a repeated denial stores about what an allow does, and reads back whole', async () => {
    const made = await world()
    const { store, uids, gate } = await seed(made, chain(1000))
    const uses = [{ step: uids.at(-1) }]
    success(await gate(uses))
    made.shelf.put('first', { text: 'changed' })
    const [first, repeat] = [(await gate(uses)).body.decision, (await gate(uses)).body.decision]
    expect(repeat.redo).toEqual(first.redo)

    const sizes = await store.reader.query<any>(
      `select length(body) as size from ledger_entries where project = '${made.project.id}' and leaf like '%"decision"%' order by seq`,
    )
    const [ofAllow, ofFirst, ofRepeat] = sizes.map(({ size }) => size)
    expect(ofFirst).toBeGreaterThan(50 * ofAllow)
    expect(ofRepeat).toBeLessThan(1.5 * ofAllow)
    expect(success(await made.project.get(`/decisions/${repeat.id}`)).decision).toEqual(repeat)
    expect(success(await made.project.get('/decisions')).decisions.slice(1)).toEqual([first, repeat])
  })
})
