import { beforeAll, expect, test } from 'vitest'
import { explain } from '../../src/reports/explain.js'
import { Deadline } from '../../src/runtime/deadline.js'
import { staleDraft, startWorld } from '../console/support.js'
import { runCommand } from '../support/gateway.js'

let world: Awaited<ReturnType<typeof startWorld>>

beforeAll(async () => {
  world = await startWorld()
})

const command = (project: { id: string }, ...args: string[]) =>
  runCommand('source-recheck', ['explain', ...args, '--project', project.id, '--config', world.gateway.config])

/** Each step as `name < parents`, marked with `!` on the path. */
async function drawn(project: { id: string }, kind: any, id: string) {
  const deadline = new Deadline(60_000, new AbortController().signal, () => {})
  const look = { store: world.gateway.services.runtime.store, project: project.id, deadline }
  const { steps, gate } = (await explain(look, kind, id).finally(() => deadline.close())).lineage
  const names = (ids: string[]) => ids.map((id) => steps.find((step) => step.id === id)!.name).sort()
  return [
    ...steps.map(
      ({ name, uses, isOnPath, repair }) =>
        `${isOnPath ? '!' : ''}${name}${repair ? ` ${repair}` : ''} < ${names(uses)}`,
    ),
    `gate < ${gate && names(gate.uses)}`,
  ]
}

test('a decision, its run and its step get the same answer, as a tree or as JSON', async () => {
  const project = await world.project()
  const { run, policy, order, draft, decision } = await staleDraft(project)
  const { status, stdout } = await command(project, decision.id)
  expect(status).toBe(0)
  expect(stdout).toContain('DENIED  wiki/a has changed since it was read.')
  expect(stdout).toContain('No other run depends on an outdated version.')
  expect(stdout).toContain("Stale. 2 steps can't be used, and are not discarded yet.")
  expect(stdout).toContain('run them again, in this order: policy, draft.')
  expect(stdout).toContain(`
  Start publish
  └─ ✗ draft  [redo]  (${draft})
     ├─ ✗ policy  [redo]  (${policy})
     │  └─ ✗ wiki/a  source_changed
     └─ order  (${order})
        └─ · wiki/b
`)
  for (const [kind, id] of Object.entries({ run: run.id, step: draft })) {
    const json = JSON.parse((await command(project, id, '--json')).stdout)
    const causes = [{ code: 'source_changed', reach: { steps: 2, runs: 1, actors: 1, isPartial: false } }]
    expect(json).toMatchObject({ kind, answer: { decision, causes, allowedSince: 0 }, state: { name: 'stale' } })
  }
})

test('"all" is drawn as a chain, without what was discarded before it', async () => {
  const project = await world.project()
  const run = await project.newRun()
  await run.step('one', ['b'])
  await run.discard(await run.step('gone', ['a'], 'all'))
  await run.step('two', ['a'], 'all')
  await run.step('aside')
  await run.step('three', [], 'all')
  project.shelf.put('a', 'edited')
  const { decision } = (await run.gate('all')).body
  expect(await drawn(project, 'decision', decision.id)).toEqual([
    'one < ',
    '!two redo < one',
    'aside < ',
    '!three redo < aside,two',
    'gate < three',
  ])
  expect(await drawn(project, 'run', run.id)).toContain('gone < one')
})

test('the path crosses runs, survives a cycle, and leaves out steps that the gate did not cover', async () => {
  const project = await world.project()
  const [earlier, run] = [await project.newRun('bob'), await project.newRun()]
  await earlier.step('read', ['a'])
  const memory = await earlier.step('memory', [], 'all')
  const [left, right] = [await run.start('left', [memory]), await run.start('right', 'all')]
  await run.gate('all', { step: left })
  await Promise.all([run.finish(left), run.finish(right)])
  await run.step('uncovered', [], [left])
  project.shelf.put('a', 'edited')
  await run.gate([right])
  expect(await drawn(project, 'run', run.id)).toEqual([
    '!read < ',
    '!memory drop < read',
    '!left redo < memory,right',
    '!right redo < left',
    'uncovered < left',
    'gate < right',
  ])
})

test("users' text can't steer the terminal or break out of a Mermaid label", async () => {
  const text = 'a"]) --> x["<b>`#1; %%{init}%%\n\u001b[2J\u009b\u202e é'
  const project = await world.project({ [text]: 'one' })
  const run = await project.newRun(text)
  const step = await run.step(text, [text])
  project.shelf.put(text, 'two')
  await run.tryStart(text, [step])
  const [tree, json, mermaid] = await Promise.all(
    [[], ['--json'], ['--mermaid']].map(async (flags) => (await command(project, run.id, ...flags)).stdout),
  )
  for (const output of [tree!, json!, mermaid!]) expect(output.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u)
  expect(tree).toContain('%%\\u000a\\u001b[2J\\u009b\\u202e é')
  expect(JSON.parse(json!).run.actor).toBe(text)
  const labels = [...mermaid!.matchAll(/^ {2}n\d[[({]+"(.*)"[\])}]+:::stale$/gm)].map(([, label]) => label!)
  expect(labels).toHaveLength(3)
  for (const label of labels) expect(label.replace(/#\d+;|<br>/g, '')).toMatch(/^[\p{L}\d /-]+$/u)
  expect(labels[0]!.replace(/#(\d+);/g, (_, code) => String.fromCodePoint(code))).toContain('a"]) --> x["<b>`#1;')
})

test('an id that names nothing fails, and one that names two things needs --kind', async () => {
  const project = await world.project()
  await (await project.newRun('alice', { id: 'twin' })).start('step', [], { id: 'twin' })
  const [absent, twin, chosen] = await Promise.all(
    [['absent'], ['twin'], ['twin', '--kind', 'step']].map((args) => command(project, ...args)),
  )
  expect(absent).toMatchObject({
    status: 1,
    stdout: '',
    stderr: expect.stringContaining('has no run, step or decision'),
  })
  expect(twin).toMatchObject({ status: 2, stderr: expect.stringContaining('--kind') })
  expect(chosen).toMatchObject({ status: 0, stdout: expect.stringContaining('No denial concerns it') })
})
