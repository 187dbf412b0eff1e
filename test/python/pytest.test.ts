import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { text } from 'node:stream/consumers'
import { fileURLToPath } from 'node:url'
import { expect, onTestFinished, test } from 'vitest'
import { describeWith, pathOf } from '../support/programs.js'
import { findPython, pythonEnv, WANTED } from '../support/python-env.mjs'

const python = findPython() ?? WANTED

describeWith([python], 'the Python package', () => {
  test('passes its own tests', { timeout: 20 * 60_000 }, async () => {
    const child = spawn(await pythonEnv(pathOf(python)), ['-m', 'pytest', '-q', '--tb=short'], {
      cwd: fileURLToPath(new URL('../../python', import.meta.url)),
      stdio: ['ignore', 'pipe', 'inherit'],
    })
    onTestFinished(() => void child.kill())
    const [report, [status]] = await Promise.all([text(child.stdout), once(child, 'close')])
    expect(status, report).toBe(0)
    process.stderr.write(`Python: ${report.trim().split('\n').at(-1)}\n`)
  })
})
