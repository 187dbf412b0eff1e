// Makes the environment of the Python tests, in a temporary folder that later runs use again. As a command, it prints
// that environment's interpreter.
import { execFile, spawnSync } from 'node:child_process'
import { createHash } from 'node:crypto'
import { existsSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { toolsFolder } from './set-up-programs.mjs'

export const WANTED = 'Python 3.10 or later with venv'

const REQUIREMENTS = fileURLToPath(new URL('../../python/requirements-dev.txt', import.meta.url))
const NAMES = ['python3', 'python3.15', 'python3.14', 'python3.13', 'python3.12', 'python3.11', 'python3.10']

const run = promisify(execFile)

/** The name of a suitable interpreter on PATH. The engines need 3.11, so that is preferred. */
export function findPython() {
  const isAtLeast = (minor) => (name) =>
    spawnSync(name, ['-c', `import ensurepip, sys; sys.exit(sys.version_info < (3, ${minor}))`]).status === 0
  return NAMES.find(isAtLeast(11)) ?? NAMES.find(isAtLeast(10))
}

/** Answers with the environment's interpreter. The package itself is not installed: the tests take it from the source. */
export async function pythonEnv(python) {
  const { stdout: identity } = await run(python, ['-c', 'import sys; print(sys.executable, sys.version)'])
  const key = createHash('sha256').update(identity).update(readFileSync(REQUIREMENTS)).digest('hex').slice(0, 12)
  const home = join(toolsFolder(), `python-${key}`)
  const [interpreter, done] = [join(home, 'bin/python'), join(home, 'done')]
  if (existsSync(done)) return interpreter
  console.error(`Installing what the Python tests need, into ${home}.`)
  rmSync(home, { recursive: true, force: true })
  await run(python, ['-m', 'venv', home])
  await run(interpreter, ['-m', 'pip', 'install', '--quiet', '--no-compile', '--requirement', REQUIREMENTS])
  writeFileSync(done, '')
  return interpreter
}

if (realpathSync(process.argv[1]) === fileURLToPath(import.meta.url)) {
  const python = findPython()
  if (!python) throw new Error(`This needs ${WANTED}.`)
  console.log(await pythonEnv(python))
}
