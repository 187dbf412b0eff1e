import { execFileSync } from 'node:child_process'
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { providersSchema } from '../../../src/extension/config.js'
import { checkProvider, defineProvider } from '../../../src/extension/index.js'
import { sha256 } from '../../../src/protocol/digest.js'
import { firstMistake, pathText } from '../../../src/protocol/issues.js'
import { connectSqlite } from '../../../src/sqlite/driver.js'
import { queryPostgres, scratchDir, scratchPostgres } from '../../support/scratch.js'
import { edited, fixture } from '../support/documents.js'
import { pdfOf, textAt } from '../support/pdf.mjs'
import { asker, listen, MIB, openOne, patient } from '../support/reading.js'
import { repositoryWith } from '../support/repository.js'

const query = "select id, body as text, 'r1' as revision from things where id in (:ids)"
const replyOf = (text: string) => ({ sources: [{ id: 'a', status: 'ok' as const, text, revision: 'r1' }] })

/** For each type, a provider whose source `a` is this text. */
const types: Record<string, (text: string) => object | Promise<object>> = {
  files: (text) => ({ type: 'files', root: scratchDir({ a: text }) }),
  git: (text) => ({ type: 'git', repo: repositoryWith({ a: text }).repo }),
  'git with LFS'(text) {
    const pointer = `version https://git-lfs.github.com/spec/v1\noid sha256:${sha256(text)}\nsize ${text.length}\n`
    const { repo } = repositoryWith({ a: pointer })
    const path = join(repo, '.git/lfs/objects', sha256(text).replace(/^(..)(..)/, '$1/$2/$&'))
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, text)
    return { type: 'git', repo }
  },
  sqlite(text) {
    const database = join(scratchDir(), 'things.db')
    connectSqlite(database).exec(`create table things as select 'a' as id, '${text}' as body`).close()
    return { type: 'sql', database, query }
  },
  async postgres(text) {
    const database = await scratchPostgres()
    await queryPostgres(database, `create table things as select 'a' as id, '${text}' as body`)
    return { type: 'sql', database, query }
  },
  web: async (text) => ({ type: 'web', url: (await listen((_, response) => response.end(text))).url }),
  http: async (text) => ({
    type: 'http',
    url: (await listen((_, response) => response.end(JSON.stringify(replyOf(text))))).url,
  }),
  mcp: (text) => ({
    type: 'mcp',
    command: process.execPath,
    args: [join(import.meta.dirname, '../support/mcp-server.mjs'), scratchDir({ 'notes/a': text })],
    prefix: 'note:///',
  }),
  value: (text) => defineProvider({ recheck: () => replyOf(text) }),
}

const renditions = [
  { settings: { extract: true }, source: '<html><p>Pay <s>20</s></p></html>', text: 'Pay [struck: 20]\n' },
  // Large enough to arrive in pieces.
  { settings: { omit: ['/at'] }, source: `{"b": 2, "at": "${'x'.repeat(1.1 * MIB)}", "a": 1}`, text: '{"a":1,"b":2}' },
]

test.each(Object.keys(types))('%s: the hashes, the revision and the ranges speak of the text', async (type) => {
  for (const { settings, source, text } of renditions) {
    const { reader, read } = await openOne({ ...(await types[type]!(source)), ...settings })
    const version = { sourceHash: sha256(text), revision: sha256(text) }
    const [{ content }] = await read(['a'])
    expect(content).toEqual({ ...version, bytes: Buffer.from(text), isText: true, mediaType: expect.any(String) })
    const probe = { provider: 'p', id: 'a', content: true, parts: [{ start: 1, end: 5 }] }
    const { observations } = await reader.observe(asker, [probe], patient())
    expect(observations).toMatchObject([{ digests: { ...version, partHashes: [sha256(text.slice(1, 5))] } }])
    expect(await read(['a'], { content: false })).toEqual([{ ok: true }])
  }
})

test('the origin is read each time, and a refusal concerns one source', async () => {
  const dir = scratchDir({ 'docs/a': fixture('policy.docx'), 'docs/b': fixture('locked.pdf'), access: 'alice: ["**"]' })
  const { see } = await openOne({ type: 'files', root: 'docs', access: 'access', extract: true }, dir)
  expect(await see(['a', 'b', 'c'])).toEqual([expect.stringContaining('thirty'), 'source_unreadable', 'source_missing'])
  expect(await see(['a'], { actor: 'bob' })).toEqual(['source_forbidden'])
  writeFileSync(join(dir, 'docs/a'), edited('policy.docx', { 'word/document.xml': ['thirty', 'ten'] }))
  expect(await see(['a'])).toEqual([expect.stringContaining('ten days')])
})

test("texts count towards a gate's limit, however small their files", async () => {
  const bytes = edited('policy.odt', { 'content.xml': ['Refund', `a<text:s text:c="${14 * MIB}"/>`] })
  const ids = ['a', 'b', 'c', 'd', 'e']
  const root = scratchDir(Object.fromEntries(ids.map((id) => [id, bytes])))
  const { reader } = await openOne({ type: 'files', root, extract: true })
  const observe = (some: string[]) =>
    reader.observe(
      asker,
      some.map((id) => ({ provider: 'p', id, content: true, parts: [] })),
      patient(),
    )
  expect(await observe(ids.slice(1))).toMatchObject({ overLimit: false })
  expect(await observe(ids)).toMatchObject({ overLimit: true })
})

test('search finds the text of each format, with ranges in that text', async () => {
  const names = ['prices.xlsx', 'launch.pptx', 'policy.docx', 'policy.odt', 'locked.pdf']
  const root = scratchDir({
    ...Object.fromEntries(names.map((name) => [name, fixture(name)])),
    'a.pdf': pdfOf([textAt(9, 9, 'Kettles')]),
    'b.html': '<p class="Kettles">Toasters</p>',
    'c.md': 'Blenders',
  })
  const { search, read } = await openOne({ type: 'files', root, extract: true })
  const goals = {
    Stool: ['prices.xlsx'],
    Fallback: ['launch.pptx'],
    Postage: ['policy.docx', 'policy.odt'],
    Kettles: ['a.pdf'],
    Toasters: ['b.html'],
    Blenders: ['c.md'],
  }
  for (const [goal, ids] of Object.entries(goals)) {
    const { candidates } = await search(goal)
    expect(candidates.map(({ id }: any) => id).sort()).toEqual(ids)
    const [{ id, range, sourceHash }] = candidates
    const [{ content }] = await read([id])
    expect(sourceHash).toBe(content.sourceHash)
    expect(content.bytes.toString('utf8', range.start, range.end)).toContain(goal)
  }
  writeFileSync(join(root, 'a.pdf'), pdfOf([textAt(9, 9, 'Mixers')]))
  expect([await search('Kettles'), await search('Mixers')]).toMatchObject([
    { candidates: [] },
    { candidates: [{ id: 'a.pdf' }] },
  ])
})

test('search finds only what pick keeps', async () => {
  const root = scratchDir({ 'a.json': '{"item": "kettle", "note": "toaster"}' })
  const { search } = await openOne({ type: 'files', root, pick: ['/item'] })
  expect([await search('toaster'), await search('kettle')]).toMatchObject([
    { candidates: [] },
    { candidates: [{ sourceHash: sha256('{"item":"kettle"}') }] },
  ])
})

test('the checks of a provider see the rendition, and say why a source has none', async () => {
  const recheck = ({ sources }: any) => ({
    sources: sources.map(({ id }: any) => ({
      id,
      status: id === 'a' ? 'ok' : 'missing',
      text: `{"at":${Math.random()}}`,
    })),
  })
  const check = (settings: object) => checkProvider({ recheck, ...settings }, { actor: 'alice', ids: ['a'] })
  const [omitting, picking] = await Promise.all([check({ omit: ['/at'] }), check({ pick: ['/id'] })])
  expect(omitting.checks).toContainEqual({ name: 'stable-bytes', status: 'passed' })
  expect(picking.checks[0]).toMatchObject({ status: 'failed', detail: expect.stringContaining('No pointer') })
})

test.each([
  [{ extract: true, writable: true }, "p.writable can't be used with extract"],
  [{ omit: [], writable: true }, "p.writable can't be used with omit"],
  [{ pick: ['/a'], writable: 'true' }, "p.writable can't be used with pick"],
  [{ extract: true, pick: ['/a'] }, "p.pick can't be used with extract"],
  [{ pick: ['/a'], omit: [] }, "p.omit can't be used with pick"],
  [{ pick: [] }, 'p.pick must not be empty'],
  [{ pick: '/a' }, 'p.pick must be a list of JSON Pointers'],
  [{ omit: ['a.b'] }, 'must be a JSON Pointer'],
  [{ omit: [''] }, 'must be a JSON Pointer'],
  [{ omit: ['/a~b'] }, 'must be a JSON Pointer'],
  [{ type: 'web', url: 'http://localhost', selector: 'main', omit: [] }, "p.selector can't be used with omit"],
])('%j is a mistake in the configuration', (settings, expected) => {
  const entries = 'type' in settings ? [{}] : [{ type: 'files', root: '.' }, defineProvider({})]
  for (const entry of entries) {
    const { path, message } = firstMistake(providersSchema.safeParse({ p: { ...entry, ...settings } }).error!.issues)
    expect(`${pathText(path)} ${message}`).toContain(expected)
  }
})

test('the libraries that make the texts are pinned', () => {
  const { dependencies } = JSON.parse(readFileSync('package.json', 'utf8'))
  for (const name of ['unpdf', 'saxes', 'yauzl', 'numfmt', 'node-html-parser'])
    expect(dependencies[name]).toMatch(/^\d+\.\d+\.\d+$/)
})

test('the example prints what its docs show', () => {
  const [, script, printed] = /```console\n\$ node (\S+)\n(.*?)```/s.exec(readFileSync('docs/documents.md', 'utf8'))!
  expect(execFileSync(process.execPath, [script!], { encoding: 'utf8' })).toBe(printed)
})
