import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs'
import { dirname, join, resolve } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { commands } from '../support/gateway.js'
import { freePort } from '../support/postgres-server.mjs'
import { atEnd, scratchDir } from '../support/scratch.js'

const run = promisify(execFile)
const blocks = [...readFileSync('README.md', 'utf8').matchAll(/^```\w+\n(.*?)^```/gms)].map(([, code]) => code)

test('the opening snippet prints what its comments say', async () => {
  const cwd = scratchDir({ 'snippet.mjs': blocks[0] })
  mkdirSync(join(cwd, 'node_modules'))
  symlinkSync(resolve('.'), join(cwd, 'node_modules/source-recheck'))
  const { stdout } = await run(process.execPath, ['snippet.mjs'], { cwd })
  const printed = stdout.trim().split('\n')
  expect(printed).toHaveLength(2)
  for (const line of printed) expect(blocks[0]).toContain(`// ${line}\n`)
})

test('the curl walk-through ends in an allow, then a denial', async () => {
  const [init, serve] = blocks.find((code) => code.includes('source-recheck init'))!.split('\n')
  const cwd = scratchDir({
    'bin/npx': `#!/bin/sh\nshift\nexec "${process.execPath}" "${commands['source-recheck']}" "$@"`,
  })
  chmodSync(join(cwd, 'bin/npx'), 0o755)
  const env = { ...process.env, PATH: `${join(cwd, 'bin')}:${process.env.PATH}`, SOURCE_RECHECK_ADMIN_KEY: '' }
  const port = String(await freePort())
  await run('sh', ['-c', init], { cwd, env })
  const config = join(cwd, 'try/source-recheck.yaml')
  writeFileSync(config, readFileSync(config, 'utf8').replace('8787', port))
  const server = spawn('sh', ['-c', `exec ${serve}`], { cwd, env, stdio: 'ignore' })
  atEnd(() => server.kill() && once(server, 'exit'))
  await expect.poll(async () => (await fetch(`http://127.0.0.1:${port}/readyz`)).ok, { timeout: 30_000 }).toBe(true)

  const walk = blocks.find((code) => code.includes('curl'))!
  const { stdout } = await run('sh', ['-c', walk.replace('8787', port)], { cwd, env })
  const replies = stdout.trim().split('\n')
  const promised = [...walk.matchAll(/ # (".*")$/gm)].map(([, text]) => expect.stringContaining(text))
  expect(replies.map((reply) => JSON.parse(reply).code)).toEqual([...Array(5).fill(undefined), 'denied'])
  expect(replies.slice(-2)).toEqual(promised)
})

test('every link between pages leads to a file', () => {
  const pages = [
    'README.md',
    'CONTRIBUTING.md',
    ...readdirSync('docs')
      .filter((name) => name.endsWith('.md'))
      .map((name) => join('docs', name)),
  ]
  const links = pages.flatMap((page) =>
    [...readFileSync(page, 'utf8').matchAll(/\]\((?!\w+:|#)([^)#\s]+)/g)].map(([, target]) =>
      join(dirname(page), target),
    ),
  )
  expect(links.length).toBeGreaterThan(20)
  expect(links.filter((link) => !existsSync(link))).toEqual([])
})
