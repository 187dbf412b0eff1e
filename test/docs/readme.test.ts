import { execFile } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { freePort } from '../support/postgres-server.mjs'
import { blocksOf, installedFolder, serve } from './shell.js'

const run = promisify(execFile)
const blocks = blocksOf(readFileSync('README.md', 'utf8'))

test('the first example prints what its comments say', async () => {
  const folder = installedFolder()
  const { code } = blocks.find(({ language }) => language === 'js')!
  writeFileSync(join(folder.cwd, 'example.mjs'), code)
  const { stdout } = await run(process.execPath, ['example.mjs'], folder)
  const printed = stdout.trim().split('\n')
  expect(printed).toHaveLength(2)
  for (const line of printed) expect(code).toContain(`// ${line}\n`)
})

test('the curl walk-through ends in an allow, then a denial', async () => {
  const [init, start] = blocks.find(({ code }) => code.includes('source-recheck init'))!.code.split('\n')
  const folder = installedFolder()
  const port = String(await freePort())
  await run('sh', ['-c', init], folder)
  await serve(folder, start, 'try/source-recheck.yaml', port)

  const walk = blocks.find(({ code }) => code.includes('curl'))!.code
  const { stdout } = await run('sh', ['-c', walk.replace('8787', port)], folder)
  const replies = stdout.trim().split('\n')
  const promised = [...walk.matchAll(/ # (".*")$/gm)].map(([, text]) => expect.stringContaining(text))
  expect(replies.map((reply) => JSON.parse(reply).code)).toEqual([...Array(5).fill(undefined), 'denied'])
  expect(replies.slice(-2)).toEqual(promised)
})
