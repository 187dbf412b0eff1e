import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { completeLineage } from '../../src/ledger/verify/completeness.js'
import { VerificationError, verifyBundle, verifyCheckpoint } from '../../src/ledger/verify/index.js'
import { runCommand } from '../support/gateway.js'
import { newProject, sha256, success } from '../support/project.js'
import { scratchDir, stores } from '../support/scratch.js'
import { keyOf, type Project, richRun, startWorld } from './support.js'

const bundleOf = async (project: Project, step: string) => success(await project.get(`/steps/${step}/proof`))
const namesIn = async (project: Project, step: string) =>
  verifyBundle(await bundleOf(project, step), await keyOf(project))
    .steps.map(({ name }) => name)
    .sort()

function codeOf(bundle: unknown, key: string): string {
  try {
    verifyBundle(bundle, key)
    return 'verified'
  } catch (error) {
    expect(error).toBeInstanceOf(VerificationError)
    return (error as VerificationError).code
  }
}

describe.each(stores)('on %s', async (store) => {
  const { project, gateway, wiki } = await startWorld({ store })
  const { last } = await richRun(project)
  const run = await project.newRun('bob')
  await run.step('unrelated', ['c'])
  const reply = await run.step('reply', [], [last])
  const { decision } = success(await run.gate([reply], { consumer: 'judge' }))
  const [bundle, key] = [await bundleOf(project, reply), await keyOf(project)]

  test('a bundle proves the lineage across runs, its sources and its decisions, and no more', () => {
    const { step, steps, decisions } = verifyBundle(bundle, key)
    expect([step, steps.map(({ name }) => name)]).toEqual([reply, ['reply', 'last', 'first', 'second']])
    expect(steps[0]).toMatchObject({ status: 'succeeded', outputSha256: sha256('reply'), run: { actor: 'bob' } })
    expect(steps[2]!.sources).toMatchObject([{ kind: 'read', id: 'a', sourceHash: sha256('first page') }])
    expect(steps[3]!.sources.map(({ kind }) => kind)).toEqual(['included', 'offered', 'evidence'])
    expect(decisions.at(-1)).toMatchObject({ id: decision.id, verdict: 'allow', consumer: 'judge', checkedSources: 3 })
    expect(JSON.stringify(bundle)).not.toContain('unrelated')
  })

  test('a step that used an unfinished one verifies while that is still open', async () => {
    const open = await run.start('open')
    const [listing, failing] = [
      await run.step('listing', [], [{ step: open, unfinished: true }]),
      await run.start('failing'),
    ]
    success(await project.post(`/steps/${failing}/finish`, { outcome: 'failed', seenSteps: [open] }))
    expect([await namesIn(project, listing), await namesIn(project, failing)]).toEqual([
      ['listing', 'open'],
      ['failing', 'open'],
    ])
  })

  test('it does not verify without any one of its entries', () => {
    for (const index of bundle.entries.keys())
      expect(codeOf({ ...bundle, entries: bundle.entries.toSpliced(index, 1) }, key)).toBe('incomplete')
  })

  test('it does not verify without its list of contents, which alone shows a lost decision', () => {
    const { checkpoint, entries } = bundle
    expect(() => verifyBundle({ checkpoint, entries }, key)).toThrow(/lacks `contents`/)
  })

  test("a gap in an ancestor shows in the entries alone, so even the key's holder can't hide it", () => {
    const entries = bundle.entries.map(({ body }) => JSON.parse(body))
    const subject = entries.find(({ id }) => id === reply).step
    const ofAncestors = entries.filter(({ step, kind }) => step && step !== subject && kind !== 'step.finished')
    expect(ofAncestors.length).toBeGreaterThan(8)
    const endOfParent = entries.findLast(({ step, kind }) => step !== subject && kind === 'step.finished')
    for (const removed of [...ofAncestors, endOfParent])
      expect(
        () =>
          completeLineage(
            entries.filter((entry) => entry !== removed),
            reply,
          ),
        removed.kind,
      ).toThrow(/missing/)
  })

  test('it does not verify once it is changed, or under another key', async () => {
    const changed = (change: object) => ({
      ...bundle,
      entries: bundle.entries.with(1, { ...bundle.entries[1], ...change }),
    })
    const { body, leaf, index, proof } = bundle.entries[1]
    for (const change of [{ body: `${body} ` }, { leaf: `${leaf} ` }, { index: index + 1 }, { proof: proof.slice(1) }])
      expect(codeOf(changed(change), key)).toBe('entry_invalid')
    expect(codeOf({ ...bundle, entries: [...bundle.entries, bundle.entries.at(-1)] }, key)).toBe('incomplete')
    expect(codeOf({ ...bundle, checkpoint: bundle.checkpoint.replace(/\n(\d+)\n/, '\n1$1\n') }, key)).toBe(
      'signature_invalid',
    )
    expect(codeOf({ ...bundle, contents: bundle.contents.replace(reply, last) }, key)).toBe('signature_invalid')
    expect(codeOf({ ...bundle, checkpoint: bundle.contents }, key)).toBe('malformed')
    expect(codeOf(bundle, await keyOf(await newProject(gateway)))).toBe('signature_invalid')
    expect(codeOf(bundle, key.replace('+', 'x+'))).toBe('key_invalid')
    for (const junk of [null, 7, {}, changed({ body: null }), { ...bundle, entries: [null] }])
      expect(codeOf(junk, key)).toBe('malformed')
  })

  test("a witness's signature on the checkpoint is ignored", () => {
    const cosigned = `${bundle.checkpoint}— witness.example/1 ${Buffer.alloc(76).toString('base64')}\n`
    expect(verifyCheckpoint(cosigned, key)).toEqual(verifyCheckpoint(bundle.checkpoint, key))
  })

  test('open steps, cycles, later discards and observe mode all give bundles that verify', async () => {
    const other = await newProject(gateway, wiki)
    const run = await other.newRun()
    const [left, right] = [await run.start('left'), await run.start('right', 'all')]
    success(await run.gate('all', { step: left }))
    expect(await namesIn(other, left)).toEqual(['left', 'right'])
    await other.put({ mode: 'observe' })
    const lax = await run.step('lax', [], [right, 'no-such-step'])
    expect(await namesIn(other, lax)).toEqual(['lax', 'left', 'right'])
    success(await run.discard(left))
    expect(await namesIn(other, right)).toEqual(['left', 'right'])
    expect(await namesIn(other, await run.step('anew', [], 'all'))).toEqual(['anew'])
  })

  test('after an erasure an earlier bundle holds, and a new one says that its lineage is not whole', async () => {
    success(await project.post('/erase', { actor: 'alice' }))
    expect(codeOf(bundle, key)).toBe('verified')
    const later = await bundleOf(project, reply)
    expect(() => verifyBundle(later, key)).toThrow(/erased/)
  })
})

test('the command reads a bundle as Windows saves it, keeps names from the terminal, and exits by cause', async () => {
  const { project } = await startWorld()
  const step = await (await project.newRun()).step('draft\n\x1b[2JVerified', ['a'])
  const [text, key, file] = [
    JSON.stringify(await bundleOf(project, step)),
    await keyOf(project),
    join(scratchDir(), 'b.json'),
  ]
  const check = (content: string | Buffer, ...args: string[]) => {
    writeFileSync(file, content)
    return runCommand('source-recheck', ['verify', file, '--key', ...args])
  }
  const { status, stdout } = await check(Buffer.from(`\ufeff${text}\r\n`, 'utf16le'), key)
  expect([status, stdout.includes('\x1b'), stdout.includes(sha256('first page'))]).toEqual([0, false, true])
  const cut = await check(text.slice(0, -9), key, '--json')
  expect([cut.status, JSON.parse(cut.stdout)]).toMatchObject([3, { verified: false, code: 'malformed' }])
  expect((await check(text, 'ledger.key')).status).toBe(2)
})
