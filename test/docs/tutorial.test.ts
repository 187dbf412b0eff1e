import { execFile } from 'node:child_process'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { freePort } from '../support/postgres-server.mjs'
import { blocksOf, installedFolder, serve } from './shell.js'

const NEXT = '--- next block ---'

/** The page leaves out parts of an output with "…", and may leave out its first lines. */
const patternOf = (shown: string) =>
  new RegExp(`(^|\\n)${shown.replace(/[.*+?^${}()|[\]\\]/g, '\\$&').replace(/\s*…\s*/g, '[^]*')}$`)

test('each command of the tutorial prints what the page shows', { timeout: 180_000 }, async () => {
  const folder = installedFolder()
  const port = String(await freePort())
  // The first block installs the package, which `npm run check:package` tries.
  const [, ...blocks] = blocksOf(readFileSync('docs/tutorial.md', 'utf8').replaceAll('8787', port))
  writeFileSync(join(folder.cwd, 'desk.mjs'), blocks.find(({ language }) => language === 'js')!.code)
  const commands = blocks.flatMap(({ language, code }, index) => {
    const next = blocks[index + 1]
    return language === 'sh' ? [{ code, shown: next?.language === 'text' ? next.code : undefined }] : []
  })

  async function inOneShell(part: typeof commands) {
    const script = part.map(({ code }) => code).join(`echo '${NEXT}'\n`)
    const { stdout } = await promisify(execFile)('sh', ['-ec', script], folder)
    const outputs = stdout.split(`${NEXT}\n`)
    for (const [index, { code, shown }] of part.entries())
      if (shown) expect(outputs[index], code).toMatch(patternOf(shown))
  }

  const start = commands.findIndex(({ code }) => code.includes('source-recheck serve'))
  await inOneShell(commands.slice(0, start))
  await serve(folder, commands[start].code, 'source-recheck.yaml', port)
  await inOneShell(commands.slice(start + 1))
  expect(commands.filter(({ shown }) => shown).length).toBeGreaterThan(5)
})
