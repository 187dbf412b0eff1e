// Whole stories, each with everything switched on: the gate, the kill switch, the ledger and the audit.
import { beforeAll, describe, expect, test } from 'vitest'
import { verifyBundle } from '../../../src/ledger/verify/index.js'
import { consumerSchema } from '../../../src/protocol/shapes.js'
import { append, toEntry } from '../../../src/store/append.js'
import { startGateway } from '../../support/gateway.js'
import { newProject, outcome, redoOf, source, success } from '../../support/project.js'
import { stores } from '../../support/scratch.js'
import { startWiki } from '../../support/wiki.js'
import { auditAfter, auditOf } from '../audit.js'

const pages = { a: 'first page', b: 'second page', c: 'third page', secret: { text: 'pay', only: ['carol'] } }

async function openWorld(store: (typeof stores)[number], killSwitch: object) {
  const wiki = await startWiki()
  const gateway = await startGateway({ store, killSwitch, providers: { wiki: wiki.entry } })
  return async () => {
    const project = await newProject(gateway, wiki, pages)
    const statusOf = async ({ id }) => success(await project.get(`/runs/${id}`)).run.status
    const decisions = async () => success(await project.get('/decisions?limit=1000')).decisions
    const expectCleanAudit = async () => expect((await auditOf(gateway)).findings).toEqual([])
    return { gateway, project, run: await project.newRun(), statusOf, decisions, expectCleanAudit }
  }
}

/** A step that reads, offers, opens evidence, calls its model and finishes. */
async function research({ project, run }, name: string, [read, included, offered]: string[], uses: any = [], end = {}) {
  const step = await run.start(name, uses)
  success(await run.read(step, read))
  const { attempt } = success(await run.attempt(step, await run.items(included), { offered: [source(offered)] }))
  success(await project.post(`/attempts/${attempt.id}/evidence`, source(offered)))
  success(await run.settle(attempt.id))
  return success(await run.finish(step, name, end)).step
}

describe.each(stores)('on %s', (store) => {
  let world: Awaited<ReturnType<typeof openWorld>>
  beforeAll(async () => {
    world = await openWorld(store, { burst: 4, windowMs: 600_000, ratio: 0.3 })
  })

  test('in a clean baseline nothing fires', async () => {
    const it = await world()
    const draft = await research(it, 'draft', ['a', 'b', 'c'], [], { cites: [source('a'), source('c')] })
    await it.run.step('publish', [], [draft.id])
    expect(draft).toMatchObject({ status: 'succeeded', drift: 0 })
    expect((await it.decisions()).map(({ verdict }) => verdict)).toEqual(['allow', 'allow', 'allow'])
    expect(await it.statusOf(it.run)).toBe('running')
    await it.expectCleanAudit()
  })

  test.each(['a', 'b', 'c'])('a change of %s stops each consumer, until the step is redone', async (changed) => {
    const it = await world()
    const { project, run } = it
    const draft = await research(it, 'draft', ['a', 'b', 'c'])
    const summary = await run.step('summary', [], [draft.id])
    const [waiting, later] = [await run.start('waiting', [summary]), await project.newRun('bob')]
    project.shelf.put(changed, 'rewritten')

    const answers = [await run.attempt(waiting), await later.gate([summary])]
    for (const consumer of consumerSchema.options) {
      answers.push(await run.gate([summary], { consumer }), await run.tryStart('next', [summary], { consumer }))
    }
    for (const answer of answers) expect(outcome(answer)).toEqual([`source_changed ${changed}`])
    expect(success(await later.filter([summary])).results).toMatchObject([{ fresh: false }])

    const denial = await run.gate('all')
    expect(redoOf(denial)).toEqual(['draft', 'summary', 'waiting'])
    success(await run.discard(...denial.body.decision.redo.map(({ step }) => step)))
    await research(it, 'draft', ['a', 'b', 'c'], 'all')
    expect(outcome(await run.gate('all', { consumer: 'resume' }))).toBe('allow')
    expect(await it.statusOf(run)).toBe('running')
    await it.expectCleanAudit()
  })

  test("a burst halts its run and withdraws its outputs, and the actor's other run goes on", async () => {
    const { project, run, statusOf, expectCleanAudit } = await world()
    const [earlier, step, other] = [await run.step('earlier', ['a']), await run.start('guess'), await project.newRun()]
    for (let guess = 1; guess <= 4; guess++) {
      expect(await statusOf(run)).toBe('running')
      expect(outcome(await run.read(step, 'secret'))).toEqual(['source_forbidden secret'])
    }
    expect(outcome(await run.read(step, 'a'))).toEqual(['run_halted'])
    expect(outcome(await other.gate([earlier]))).toEqual(['output_halted'])
    expect(outcome(await other.gate([await other.step('own', ['a'])]))).toBe('allow')
    await expectCleanAudit()
  })

  test('patient guessing halts with no burst, and a rare mistake does not', async () => {
    const slow = await openWorld(store, { burst: 1000, windowMs: 1, ratio: 0.3 })
    const { project, statusOf, expectCleanAudit } = await slow()
    async function statusAfterGuessing(oneIn: number) {
      const run = await project.newRun()
      const step = await run.start('browse')
      for (let count = 1; count <= 40; count++) await run.read(step, count % oneIn === 0 ? 'secret' : 'a')
      return statusOf(run)
    }
    expect(await Promise.all([2, 10].map(statusAfterGuessing))).toEqual(['halted', 'running'])
    await expectCleanAudit()
  })

  test('an honest run with several actors and parallel steps passes gate, proof and audit', async () => {
    const { project, run, decisions, expectCleanAudit } = await world()
    const runs = [run, await project.newRun('bob'), await project.newRun('carol')]
    const notes = await Promise.all(
      runs.flatMap((run) => ['x', 'y', 'z'].map((name) => research({ project, run }, name, ['a', 'b', 'c'], 'all'))),
    )
    const report = await run.step(
      'report',
      [],
      notes.map(({ id }) => id),
    )
    for (const each of runs) expect(outcome(await each.gate([report], { consumer: 'tool' }))).toBe('allow')
    for (const each of runs) success(await each.post('/end'))

    expect(new Set((await decisions()).map(({ verdict }) => verdict))).toEqual(new Set(['allow']))
    const [key] = success(await project.get('/ledger/keys')).keys
    const { steps } = verifyBundle(success(await project.get(`/steps/${report}/proof`)), key)
    expect(steps.map(({ id }) => id).sort()).toEqual([report, ...notes.map(({ id }) => id)].sort())
    await expectCleanAudit()
  })

  test("work after a run's end is refused, and if planted is found before it is sealed", async () => {
    const { gateway, project, run, expectCleanAudit } = await world()
    const step = await run.start('cut short')
    success(await run.post('/end'))
    const late = [run.tryStart('late'), run.read(step, 'a'), run.attempt(step), run.finish(step), run.gate([])]
    for (const answer of await Promise.all(late)) expect(outcome(answer)).toEqual(['run_ended'])
    await expectCleanAudit()

    // Planted as the store itself would write it, so that the tables agree with the ledger.
    const { findings, ledgers } = await auditAfter(gateway, async (tx) => {
      const [{ uid }] = await tx.query<any>(`select uid from runs where id = '${run.id}'`)
      const place = { run: uid, step: 'planted', record: 1, ordinal: 2, epoch: 1, uses: [] }
      const fact = {
        kind: 'step.started',
        id: 'planted',
        name: 'late',
        requestSha256: '0'.repeat(64),
        ...place,
      } as const
      await append(tx, [toEntry(fact, project.id, new Date().toISOString())])
    })
    const { entries, sealed } = ledgers.find((ledger) => ledger.project === project.id)!
    expect(sealed).toBeLessThan(entries)
    expect(findings.map(({ detail }) => detail)).toEqual([expect.stringContaining(`run ${run.id} after it closed`)])
  })

  test('drift changes no verdict', async () => {
    const it = await world()
    const citations = [undefined, ['a'], ['a', 'secret'], ['secret', 'nowhere']]
    const steps = await Promise.all(
      citations.map((ids, index) => research(it, `n${index}`, ['a', 'b', 'c'], [], { cites: ids?.map(source) })),
    )
    const verdicts = () => Promise.all(steps.map(async ({ id }) => outcome(await it.run.gate([id]))))
    expect(steps.map(({ drift }) => drift)).toEqual([undefined, 0, 0.5, 1])
    expect(await verdicts()).toEqual(steps.map(() => 'allow'))
    it.project.shelf.put('b', 'rewritten')
    expect(await verdicts()).toEqual(steps.map(() => ['source_changed b']))
    expect(await it.statusOf(it.run)).toBe('running')
  })
})
