import { execFileSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { sha256 } from '../../src/protocol/digest.js'
import { scratchDir } from '../support/scratch.js'
import { openOne } from './support/reading.js'
import { doctorOf, repositoryWith } from './support/repository.js'
import { git } from './support/worlds.js'

afterEach(() => void vi.unstubAllEnvs())

function cloneOf(origin: string, ...options: string[]) {
  const repo = join(scratchDir(), 'clone')
  git(origin, 'config', 'uploadpack.allowFilter', 'true')
  git(origin, 'clone', '-q', ...options, `file://${origin}`, repo)
  return repo
}

const open = (repo: string, ref = 'main') => openOne({ type: 'git', repo, ref })
const warningsOf = async (repo: string, ref = 'main') => (await doctorOf({ type: 'git', repo, ref })).warnings
const naming = (code: string, cause: string) => ({ code, detail: expect.stringContaining(cause) })

test('doctor warns of a branch that a fetch does not move, and not of the setups that work', async () => {
  const origin = repositoryWith({ a: 'old' })
  const [clone, bare] = [cloneOf(origin.repo), cloneOf(origin.repo, '--bare')]
  const [mirror, shallow] = [cloneOf(origin.repo, '--mirror'), cloneOf(origin.repo, '--depth=1')]
  expect(await warningsOf(clone)).toEqual([expect.stringContaining('moves origin/main, but not the branch main')])
  origin.commit({ a: 'new' })
  for (const repo of [clone, bare, mirror, shallow]) git(repo, 'fetch', '-q')
  const behind = [expect.stringContaining('1 commit behind its upstream origin/main')]
  for (const ref of ['main', 'HEAD', 'refs/heads/main']) expect(await warningsOf(clone, ref)).toEqual(behind)
  git(clone, 'branch', '--unset-upstream')
  expect(await warningsOf(clone)).toEqual(behind)
  expect(await warningsOf(bare)).toEqual([expect.stringContaining('--mirror')])
  git(clone, 'checkout', '-q', '--detach')
  expect(await warningsOf(clone, 'HEAD')).toEqual([expect.stringContaining('detached')])
  const working = [
    [clone, 'origin/main'],
    [shallow, 'origin/main'],
    [mirror, 'main'],
    [origin.repo, 'HEAD'],
  ] as const
  for (const [repo, ref] of working) {
    expect(await warningsOf(repo, ref)).toEqual([])
    expect(await (await open(repo, ref)).see(['a'])).toEqual(['new'])
  }
})

test("a tag with the branch's name does not pin old content", async () => {
  const { repo, commit } = repositoryWith({ a: 'old', same: 'same' })
  git(repo, 'tag', 'main')
  commit({ a: 'new' })
  expect(await (await open(repo)).see(['a', 'same'])).toEqual(['provider_unavailable', 'same'])
  expect(await warningsOf(repo)).toEqual([expect.stringContaining('refs/heads/main')])
  expect(await (await open(repo, 'refs/heads/main')).see(['a'])).toEqual(['new'])
})

test('a replace ref does not stand in for the content, whatever the repository sets', async () => {
  const { repo, commit } = repositoryWith({ a: 'old' })
  commit({ a: 'new' })
  git(repo, 'replace', git(repo, 'rev-parse', 'main:a'), git(repo, 'rev-parse', 'main~:a'))
  git(repo, 'config', 'core.useReplaceRefs', 'true')
  expect(await (await open(repo)).see(['a'])).toEqual(['new'])
})

test.each(['blob:limit=10', 'tree:0'])(
  'what a clone with the filter %s lacks is refused, not fetched',
  async (filter) => {
    const large = Array.from({ length: 30 }, (_, index) => `sub/${index}`)
    const origin = repositoryWith({ ...Object.fromEntries(large.map((id) => [id, id.repeat(9)])), small: 'small' })
    const repo = cloneOf(origin.repo, '--bare', `--filter=${filter}`)
    const objects = git(repo, 'count-objects', '-v')
    const readings = await (await open(repo)).read([...large, 'small'])
    const lacking = naming('source_unreadable', 'partial clone')
    expect(readings).toMatchObject([...large.map(() => lacking), filter === 'tree:0' ? lacking : { ok: true }])
    expect(await warningsOf(repo)).toContainEqual(expect.stringContaining('partial clone'))
    expect(git(repo, 'count-objects', '-v')).toBe(objects)
  },
)

test('an object that a full clone has lost is an outage', async () => {
  const { repo } = repositoryWith({ a: 'a' })
  rmSync(join(repo, '.git/objects', git(repo, 'rev-parse', 'main:a').replace(/^../, '$&/')))
  expect(await (await open(repo)).read(['a'])).toMatchObject([naming('provider_unavailable', 'damaged')])
})

test("another user's repository is refused with the way out", async () => {
  const { repo } = repositoryWith({ a: 'a' })
  const dir = scratchDir()
  const real = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim()
  const script = `GIT_CONFIG_NOSYSTEM=1 GIT_CONFIG_GLOBAL=/dev/null GIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec "${real}" "$@"`
  writeFileSync(join(dir, 'git'), `#!/bin/sh\n${script}`, { mode: 0o755 })
  vi.stubEnv('PATH', `${dir}:${process.env.PATH}`)
  expect((await doctorOf({ type: 'git', repo })).problems).toEqual([expect.stringContaining('--add safe.directory')])
})

test('no filter or hook of the repository is run, and doctor warns of a filter', async () => {
  const { repo } = repositoryWith({ 'sub/.gitattributes': '* text filter=vault\n', 'sub/a': 'sealed\n' })
  const trace = join(repo, 'ran')
  for (const key of ['filter.vault.smudge', 'filter.vault.clean', 'core.fsmonitor'])
    git(repo, 'config', key, `touch ${trace}`)
  mkdirSync(join(repo, '.git/hooks'), { recursive: true })
  writeFileSync(join(repo, '.git/hooks/post-index-change'), `#!/bin/sh\ntouch ${trace}`, { mode: 0o755 })
  const index = readFileSync(join(repo, '.git/index'))
  expect(await (await openOne({ type: 'git', repo, writable: true })).see(['sub/a'])).toEqual(['sealed\n'])
  expect(await warningsOf(repo)).toEqual([expect.stringContaining('names a filter')])
  expect([existsSync(trace), readFileSync(join(repo, '.git/index'))]).toEqual([false, index])
})

test('a name in another Unicode form is missing, and the denial says why', async () => {
  const { repo } = repositoryWith({ ['été/menu'.normalize('NFD')]: 'soup' })
  const [other, absent] = await (await open(repo)).read(['été/menu', 'été/absent'].map((id) => id.normalize('NFC')))
  expect(other).toMatchObject({ ...naming('source_missing', 'Unicode'), isRightConfirmed: true })
  expect(absent).toMatchObject({ detail: 'This source does not exist.', isRightConfirmed: true })
})

const PRICES = 'item,price\nkettle,30\n'
const pointerTo = (text: string, extension = '') =>
  `version https://git-lfs.github.com/spec/v1\n${extension}oid sha256:${sha256(text)}\nsize ${text.length}\n`

function lfsWorld(pointer = pointerTo(PRICES)) {
  const { repo, commit } = repositoryWith({ 'data/prices.csv': pointer, 'fixture.txt': pointerTo('other') })
  // Where Git LFS is installed, it must not rewrite these pointers.
  for (const key of ['clean', 'smudge', 'process']) git(repo, 'config', `filter.lfs.${key}`, '')
  git(repo, 'config', 'filter.lfs.required', 'false')
  commit({ 'data/.gitattributes': '*.csv filter=lfs -text\n' })
  function store(text: string, folder = join(repo, '.git/lfs')) {
    const path = join(folder, 'objects', sha256(PRICES).replace(/^(..)(..)/, '$1/$2/$&'))
    mkdirSync(dirname(path), { recursive: true })
    writeFileSync(path, text)
  }
  return { repo, store }
}

test('a file in LFS gives its content, once that is there and matches the pointer', async () => {
  const { repo, store } = lfsWorld()
  const { read, see } = await open(repo)
  expect(await read(['data/prices.csv'])).toMatchObject([naming('source_unreadable', 'git lfs fetch')])
  for (const damaged of [PRICES.replace('30', '99'), PRICES.slice(1)]) {
    store(damaged)
    expect(await read(['data/prices.csv'])).toMatchObject([naming('source_unreadable', 'does not match its pointer')])
  }
  store(PRICES)
  expect(await see(['data/prices.csv', 'fixture.txt'])).toEqual([PRICES, pointerTo('other')])
})

test('LFS content is found from a second working tree, in a bare clone, and under lfs.storage', async () => {
  const { repo, store } = lfsWorld()
  const [second, storage] = [join(scratchDir(), 'second'), scratchDir()]
  const bare = cloneOf(repo, '--bare')
  git(repo, 'worktree', 'add', '-q', '--detach', '--no-checkout', second)
  store(PRICES)
  expect(await (await open(second)).see(['data/prices.csv'])).toEqual([PRICES])
  const { see } = await open(bare)
  expect(await see(['data/prices.csv', 'fixture.txt'])).toEqual(['source_unreadable', pointerTo('other')])
  git(bare, 'config', 'lfs.storage', storage)
  store(PRICES, storage)
  expect(await see(['data/prices.csv'])).toEqual([PRICES])
})

test('a pointer is not handed out when its attributes are unknown', async () => {
  const bare = cloneOf(lfsWorld().repo, '--bare')
  vi.stubEnv('TMPDIR', join(bare, 'absent'))
  expect(await (await open(bare)).read(['data/prices.csv'])).toMatchObject([naming('source_unreadable', 'LFS')])
})

test('content that an LFS extension transformed is refused', async () => {
  const { repo, store } = lfsWorld(pointerTo(PRICES, `ext-0-zip sha256:${sha256('plain')}\n`))
  store(PRICES)
  expect(await (await open(repo)).read(['data/prices.csv'])).toMatchObject([naming('source_unreadable', 'extension')])
})
