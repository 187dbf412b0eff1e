import { describe, expect, test } from 'vitest'
import { startGateway } from '../support/gateway.js'
import { newProject, outcome, redoOf, source, success } from '../support/project.js'
import { stores } from '../support/scratch.js'
import { startWiki } from '../support/wiki.js'

// Each change is made through a second server on the same store, while the first one is reading the provider.
describe.each(stores)('deciding last, with two servers on one %s store', (store) => {
  let servers: Promise<any>
  async function startServers() {
    const wiki = await startWiki()
    const providers = { wiki: { ...wiki.entry, writable: true } }
    const first = await startGateway({ store, providers })
    return { wiki, first, second: await startGateway({ providers, dir: first.dir, database: first.database }) }
  }

  async function world() {
    servers ??= startServers()
    const { wiki, first, second } = await servers
    const project = await newProject(first, wiki)
    const [elder, run] = [await project.newRun('bob'), await project.newRun()]
    const ancestor = await elder.step('ancestor', ['a'])
    const parent = await run.step('parent', [], [ancestor])
    const step = await run.start('open', [parent])
    const attempt = success(await run.attempt(step, [], { offered: [source('a')] })).attempt.id
    const elsewhere = (route: string, body = {}, method = 'POST') => second.call(method, project.path + route, body)
    return { project, elder, run, ancestor, parent, step, attempt, elsewhere }
  }

  const gates = {
    gate: ({ run, parent }) => run.gate([parent]),
    "gate over 'all'": ({ run }) => run.gate('all'),
    step: ({ run, parent }) => run.tryStart('next', [parent]),
    attempt: ({ run, step }) => run.attempt(step),
    filter: ({ run, step }) => run.filter([], { step }),
  }
  const reads = {
    read: ({ run, step }) => run.read(step, 'a'),
    evidence: ({ project, attempt }) => project.post(`/attempts/${attempt}/evidence`, source('a')),
    writes: ({ project, step }) => project.post(`/steps/${step}/writes`, { source: source('a'), sourceHash: null }),
  }
  const resolve = ({ run }) => run.post('/resolve', { sources: [source('a')] })
  const revokeSource = ({ elsewhere }) => elsewhere('/revocations', { source: source('a') })
  const ofTheRun = {
    actor_revoked: ({ elsewhere }) => elsewhere('/revocations', { actor: 'alice' }),
    epoch_changed: ({ elsewhere }) => elsewhere('/epoch'),
    project_archived: ({ elsewhere }) => elsewhere('', { status: 'archived' }, 'PUT'),
    run_ended: ({ elsewhere, run }) => elsewhere(`/runs/${run.id}/end`),
    run_halted: ({ elsewhere, run }) => elsewhere(`/runs/${run.id}/halt`),
  }
  const ofAncestors = {
    output_halted: ({ elsewhere, elder }) => elsewhere(`/runs/${elder.id}/halt`),
    output_discarded: ({ elsewhere, elder, ancestor }) => elsewhere(`/runs/${elder.id}/discard`, { steps: [ancestor] }),
  }

  async function during(request, change) {
    const made = await world()
    made.project.shelf.intercept = async () => void success(await change(made))
    return request(made)
  }

  const pairs = (requests, changes) =>
    Object.entries(requests).flatMap((request) => Object.entries(changes).map((change) => [...request, ...change]))

  test.each(
    [
      ...pairs({ ...gates, ...reads, resolve }, ofTheRun),
      ...pairs({ ...gates, ...reads }, { 'source_revoked a': revokeSource }),
      ...pairs(gates, ofAncestors),
    ].map(([name, request, reason, change]) => ({ name, request, reason, change })),
  )('$name is $reason', async ({ request, reason, change }) => {
    expect(outcome(await during(request, change))).toContain(reason)
  })

  test('the control: a change that forbids nothing lets each of them pass', async () => {
    for (const request of Object.values({ ...gates, ...reads, resolve })) {
      success(await during(request, ({ elsewhere }) => elsewhere('/revocations', { actor: 'carol' })))
    }
  })

  test('what an open step takes in meanwhile is not allowed once it is withdrawn', async () => {
    const growths = {
      'source_revoked b': async ({ run, step, elsewhere }) =>
        success(await run.read(step, 'b')) && elsewhere('/revocations', { source: source('b') }),
      output_halted: async ({ project, run, step, elsewhere }) => {
        const other = await project.newRun()
        success(await run.gate([await other.step('memory')], { step }))
        return elsewhere(`/runs/${other.id}/halt`)
      },
    }
    for (const [reason, grow] of Object.entries(growths)) {
      for (const request of [gates.attempt, gates.filter, gates["gate over 'all'"]]) {
        const answer = await during(request, (made) => {
          made.project.shelf.intercept = undefined
          return grow(made)
        })
        expect([outcome(answer), redoOf(answer)]).toEqual([[reason], ['open']])
      }
    }
  })

  test('resolve withholds a source that is revoked meanwhile', async () => {
    expect(success(await during(resolve, revokeSource))).toMatchObject({
      items: [],
      rejected: [{ code: 'source_revoked' }],
    })
  })

  test('nothing is added to a step that closes meanwhile', async () => {
    for (const request of [gates.attempt, gates.filter, ...Object.values(reads)]) {
      const close = ({ elsewhere, step }) => elsewhere(`/steps/${step}/finish`, { outcome: 'failed' })
      expect(outcome(await during(request, close))).toBe('step_closed')
    }
  })

  test("a turn that is discarded while 'all' is checked denies it", async () => {
    const discard = ({ elsewhere, run, parent }) => elsewhere(`/runs/${run.id}/discard`, { steps: [parent] })
    expect(outcome(await during(gates["gate over 'all'"], discard))).toEqual(['output_discarded'])
  })

  test('a step that was open when the gate began is not allowed because it has finished since', async () => {
    const finish = async ({ run, attempt, step }) => success(await run.settle(attempt)) && run.finish(step)
    expect(outcome(await during(({ run, step }) => run.gate([step]), finish))).toEqual(['output_unbound'])
  })
})
