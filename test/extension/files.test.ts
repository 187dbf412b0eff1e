import { execFileSync } from 'node:child_process'
import { renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { Folder } from '../../src/extension/providers/files/folder.js'
import { scratchDir } from '../support/scratch.js'
import { openOne } from './support/reading.js'

async function world(files: Record<string, string | Buffer>, access?: string | Buffer) {
  const below = Object.fromEntries(Object.entries(files).map(([id, content]) => [`docs/${id}`, content]))
  const dir = scratchDir({ ...below, 'outside/a': 'outside', 'access.yaml': access ?? '' })
  const provider = await openOne(
    { type: 'files', root: 'docs', ...(access !== undefined && { access: 'access.yaml' }) },
    dir,
  )
  return { ...provider, dir, path: (id: string) => join(dir, 'docs', id) }
}

test('any other spelling of a path, and any link on it, is forbidden', async () => {
  const { see, dir, path } = await world({ 'sub/a': 'a' })
  symlinkSync(join(dir, 'outside'), path('linked'))
  symlinkSync('sub/a', path('inner'))
  symlinkSync('nowhere', path('dangling'))
  const spellings = ['./sub/a', 'sub//a', 'sub/a/', '/sub/a', 'sub/../sub/a', 'sub\\a', '../outside/a', path('sub/a')]
  const ids = [...spellings, 'linked/a', 'linked/absent', 'inner', 'dangling']
  expect(await see(ids)).toEqual(ids.map(() => 'source_forbidden'))
})

test('a link that is swapped in after the check is not followed', async () => {
  const { dir, path } = await world({ 'sub/a': 'a' })
  const folder = await Folder.at(join(dir, 'docs'))
  expect(await folder.refusal('sub/a')).toBeUndefined()
  rmSync(path('sub'), { recursive: true })
  symlinkSync(join(dir, 'outside'), path('sub'))
  expect(await folder.open('sub/a')).toMatchObject({ ok: false })
})

test('a folder and a FIFO are unreadable; a path through a file and a very long name are missing', async () => {
  const { see, path } = await world({ 'sub/a': 'a' })
  execFileSync('mkfifo', [path('pipe')])
  const codes = ['source_unreadable', 'source_unreadable', 'source_missing', 'source_missing']
  expect(await see(['sub', 'pipe', 'sub/a/b', 'x'.repeat(1000)])).toEqual(codes)
})

test('bytes that are not UTF-8 are not text, and a byte order mark stays', async () => {
  const { read } = await world({ 'a.png': Buffer.from([0x89, 0xff]), 'b.txt': '\ufeffb\r\n' })
  const [image, text] = await read(['a.png', 'b.txt'])
  expect(image.content).toMatchObject({ isText: false, mediaType: 'image/png' })
  expect(text.content).toMatchObject({ isText: true, bytes: Buffer.from('\ufeffb\r\n') })
})

test('a root that is gone, or is a file, is an outage', async () => {
  const { see, dir } = await world({ a: 'a' })
  renameSync(join(dir, 'docs'), join(dir, 'away'))
  expect(await see(['a'])).toEqual(['provider_unavailable'])
  writeFileSync(join(dir, 'docs'), '', { mode: 0o755 })
  expect(await see(['a'])).toEqual(['provider_unavailable'])
})

test('globs grant and exclude for each actor, and rights come before existence', async () => {
  const ids = ['.env', 'public/a', 'public/draft', 'hr/pay', 'hr/.old/line\nbreak']
  const access = `
    alice: ["**", "!hr"]
    bob: ["!hr/**"]
    007: ./hr/
    __proto__: [.env, "!public/a"]
    "*": [public/**, "!**/draft"]`
  const { see } = await world(Object.fromEntries(ids.map((id) => [id, id])), access)
  const readable = async (actor: string) => (await see(ids, { actor })).filter((seen) => seen !== 'source_forbidden')
  expect(await readable('alice')).toEqual(['.env', 'public/a', 'public/draft'])
  expect(await readable('007')).toEqual(['public/a', 'hr/pay', 'hr/.old/line\nbreak'])
  expect(await readable('__proto__')).toEqual(['.env'])
  for (const actor of ['bob', 'constructor', 'Alice']) expect(await readable(actor)).toEqual(['public/a'])
  expect(await see(['hr/absent', 'absent'])).toEqual(['source_forbidden', 'source_missing'])
})

test.each(['', '# nothing yet', 'alice: [', 'alice', '- "**"', 'alice: [7]', 'alice: [**]', 'alice: { read: "**" }'])(
  'the access file %j is an outage',
  async (access) => {
    expect(await (await world({ a: 'a' }, access)).see(['a'])).toEqual(['provider_unavailable'])
  },
)

test.each([
  'plans (old)',
  'c++',
  '[id]',
  'a|b',
  '$x^',
  'say "a"',
  '{a}',
  'caf\u00e9',
  '#1',
  'a.b+c@d',
  'q1 [2024-01]',
  '[post-id]',
  '[...slug]',
  'a{b',
])('a folder named %s can be granted and excluded by its name', async (name) => {
  const id = `${name.normalize('NFD')}/a`
  const { see } = await world({ [id]: 'a' }, JSON.stringify({ alice: [`${name}/**`], bob: ['**', `!${name}/**`] }))
  expect([await see([id]), await see([id], { actor: 'bob' })]).toEqual([['a'], ['source_forbidden']])
})

test.each(['!hr\\**', '!hr//a', '! hr', '!hr ', '!../docs/hr'])(
  'the exclusion %j is refused, not ignored',
  async (glob) => {
    const { see } = await world({ 'hr/a': 'a' }, JSON.stringify({ alice: ['**', glob] }))
    expect(await see(['hr/a'])).toEqual(['provider_unavailable'])
  },
)

test.each([
  ['[!s]*', 'public', 'secret'],
  ['[^s]*', 'public', 'secret'],
  ['team/?/**', 'team/a/plan', 'team/b'],
  ['[ab]+', 'a+', 'abba'],
  ['{a,b}/*.md', 'b/.md', 'b/c/d.md'],
])('%s grants %s, but not %s', async (glob, granted, other) => {
  const { see } = await world({ [granted]: 'a', [other]: 'b' }, JSON.stringify({ alice: [glob] }))
  expect(await see([granted, other])).toEqual(['a', 'source_forbidden'])
})

test.each([
  '\ufeff# who\r\nalice:\r\n  - "**"\r\nbob:\r\n',
  '{\n\t"alice": ["**"]\n}',
  Buffer.from('\ufeffalice: "**"', 'utf16le'),
])('an access file works as it was saved (%#)', async (access) => {
  expect(await (await world({ a: 'a' }, access)).see(['a'])).toEqual(['a'])
})
