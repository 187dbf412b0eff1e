import { execFileSync } from 'node:child_process'
import { readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { scratchDir } from '../support/scratch.js'
import { openOne } from './support/reading.js'
import { git, worlds } from './support/worlds.js'

afterEach(() => void vi.unstubAllEnvs())

async function world() {
  const repository = await worlds.git!()
  repository.put('sub/a.md', 'first')
  return { ...repository, ...(await openOne(repository.entry)), repo: repository.entry.repo }
}

/** Puts a `git` that runs `script` first on the PATH. */
function wrapGit(script: string) {
  const dir = scratchDir()
  const real = execFileSync('sh', ['-c', 'command -v git'], { encoding: 'utf8' }).trim()
  writeFileSync(join(dir, 'git'), `#!/bin/sh\necho $$ >> "${dir}/pids"\n${script}\nexec "${real}" "$@"`, {
    mode: 0o755,
  })
  vi.stubEnv('PATH', `${dir}:${process.env.PATH}`)
  return () => readFileSync(join(dir, 'pids'), 'utf8').trim().split('\n').map(Number)
}

test('the revision is the blob, so other commits and the working tree change nothing', async () => {
  const { read, put, repo } = await world()
  const before = await read(['sub/a.md'])
  expect(before[0].content.revision).toBe(git(repo, 'rev-parse', 'main:sub/a.md'))
  put('other.md', 'other')
  writeFileSync(join(repo, 'sub/a.md'), 'not committed')
  expect(await read(['sub/a.md'])).toEqual(before)
})

test('a tag is read as it stands now, also in a packed, bare repository', async () => {
  const { put, repo } = await world()
  git(repo, 'tag', '-am', 'Release', 'v1')
  put('sub/a.md', 'second')
  git(repo, 'gc', '-q')
  const { see } = await openOne({ type: 'git', repo: join(repo, '.git'), ref: 'v1' })
  expect(await see(['sub/a.md'])).toEqual(['first'])
  git(repo, 'tag', '-f', 'v1')
  expect(await see(['sub/a.md'])).toEqual(['second'])
  git(repo, 'tag', '-d', 'v1')
  expect(await see(['sub/a.md'])).toEqual(['provider_unavailable'])
})

test('an id is a path, never an expression of git', async () => {
  const { see, put, repo } = await world()
  symlinkSync('sub', join(repo, 'link'))
  put('line\nbreak *', 'odd')
  expect(await see(['line\nbreak *', 'sub', 'link', 'link/a.md', './sub/a.md', 'sub/*', 'main:sub/a.md'])).toEqual([
    'odd',
    'source_unreadable',
    ...Array(3).fill('source_forbidden'),
    ...Array(2).fill('source_missing'),
  ])
})

test('neither the repository around a folder nor GIT_DIR is read in its place', async () => {
  const { repo } = await world()
  vi.stubEnv('GIT_DIR', join(repo, '.git'))
  expect(await (await openOne({ type: 'git', repo: join(repo, 'sub') })).see(['sub/a.md'])).toEqual([
    'provider_unavailable',
  ])
})

test('a batch of 200 files starts two processes', async () => {
  const { see, put, repo } = await world()
  const ids = Array.from({ length: 200 }, (_, index) => `sub/${index}`)
  for (const id of ids) writeFileSync(join(repo, id), id)
  put('last', 'last')
  const pids = wrapGit('')
  expect(await see(ids)).toEqual(ids)
  expect(pids()).toHaveLength(2)
})

test('an abort ends its processes', async () => {
  const { see } = await world()
  const pids = wrapGit('exec sleep 60')
  const controller = new AbortController()
  const seen = see(['sub/a.md'], { signal: controller.signal })
  await vi.waitFor(() => expect(pids()).toHaveLength(2), 10_000)
  controller.abort()
  expect(await seen).toEqual(['deadline_exceeded'])
  for (const pid of pids()) await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow(), 10_000)
})
