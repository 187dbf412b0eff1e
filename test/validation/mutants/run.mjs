// Breaks each rule in a copy of the project, and expects the test that guards it to fail.
// Arguments choose mutants: a rule's number, a part such as "client", or a part of a name.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, mkdtempSync, readFileSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { providePostgres } from '../../support/postgres-server.mjs'
import { mutants } from './mutants.mjs'
import { patched } from './patch.mjs'

const COPIED = ['src', 'migrate', 'test', 'package.json', 'tsconfig.json', 'vitest.config.ts']
const MAX_TOOL_MS = 30 * 60_000

const words = process.argv.slice(2)
const fits = ({ rule, name }, word) => String(rule) === word || (!/^\d+$/.test(word) && name.includes(word))
const unknown = words.find((word) => !mutants.some((mutant) => fits(mutant, word)))
if (unknown !== undefined) {
  console.error(
    `No mutant fits "${unknown}". Give a rule's number, a part such as client, or a part of a mutant's name.`,
  )
  process.exit(2)
}
const chosen = mutants.filter((mutant) => words.length === 0 || words.some((word) => fits(mutant, word)))

const root = fileURLToPath(new URL('../../..', import.meta.url))
const postgres = await providePostgres()
const copy = realpathSync(mkdtempSync(join(tmpdir(), 'source-recheck-mutants-')))
// An interrupt lets the running tool end, so that its servers stop and nothing writes to the copy afterwards.
const interrupted = new AbortController()
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => interrupted.abort())

async function tool(name, ...args) {
  const child = spawn(join(copy, 'node_modules/.bin', name), args, {
    cwd: copy,
    env: { ...process.env, TEST_DATABASE_URL: postgres.url, NO_COLOR: '1' },
    stdio: ['ignore', 'pipe', 'pipe'],
    timeout: MAX_TOOL_MS,
  })
  const [[status], ...printed] = await Promise.all([once(child, 'close'), text(child.stdout), text(child.stderr)])
  interrupted.signal.throwIfAborted()
  return { status, printed: printed.join('') }
}

async function build() {
  const { status, printed } = await tool('tsc', '--incremental')
  if (status !== 0) throw new Error(`It does not compile:\n${printed}`)
}

/** The results of the tests that ran. One that was skipped, as after a failed hook, is not among them. */
async function runTests(tests) {
  const report = join(copy, 'report.json')
  rmSync(report, { force: true })
  const files = [...new Set(tests.map(([file]) => file))]
  const names = tests.map(([, name]) => name.replace(/[^\w ]/g, '\\$&')).join('|')
  await tool('vitest', 'run', ...files, '-t', names, '--maxWorkers=1', '--reporter=json', `--outputFile=${report}`)
  return JSON.parse(readFileSync(report, 'utf8')).testResults.flatMap(({ name, assertionResults }) =>
    assertionResults
      .filter(({ status }) => status === 'passed' || status === 'failed')
      .map(({ fullName, failureMessages }) => ({ path: name, fullName, failure: failureMessages[0]?.split('\n')[0] })),
  )
}

/** Returns how the test failed. `control` holds the results without any mutant. */
async function kill(mutant, control) {
  const [file, name] = mutant.test
  const before = control.filter(({ path, fullName }) => path.endsWith(file) && fullName.includes(name))
  if (before.length === 0) throw new Error(`No test "${name}" ran in ${file}.`)
  const broken = before.find(({ failure }) => failure)
  if (broken) throw new Error(`Its test fails without it: ${broken.failure}`)
  const path = join(copy, mutant.file)
  const original = readFileSync(path, 'utf8')
  try {
    writeFileSync(path, patched(original, mutant))
    await build()
    const failed = (await runTests([mutant.test])).find(({ failure }) => failure)
    if (!failed) throw new Error(`It survived "${name}" in ${file}.`)
    return failed.failure
  } finally {
    writeFileSync(path, original)
  }
}

try {
  for (const name of COPIED) cpSync(join(root, name), join(copy, name), { recursive: true })
  symlinkSync(join(root, 'node_modules'), join(copy, 'node_modules'))
  console.error('Running the tests without any mutant.')
  await build()
  const control = await runTests(chosen.map(({ test }) => test))
  let caught = 0
  for (const mutant of chosen) {
    if (interrupted.signal.aborted) break
    const title = `${typeof mutant.rule === 'number' ? 'rule ' : ''}${mutant.rule}: ${mutant.name}`
    try {
      console.log(`caught  ${title}\n        ${(await kill(mutant, control)).slice(0, 140)}`)
      caught++
    } catch (error) {
      console.log(`FAILED  ${title}\n        ${error.message}`)
    }
  }
  console.log(`${caught} of ${chosen.length} mutants were caught.`)
  process.exitCode = caught === chosen.length ? 0 : 1
} finally {
  rmSync(copy, { recursive: true, force: true })
  await postgres.stop()
}
