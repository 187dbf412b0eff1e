import { chmodSync, existsSync, renameSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { expect, test } from 'vitest'
import { runCommand } from '../support/gateway.js'
import { atEnd, scratchDir, scratchPostgres } from '../support/scratch.js'
import { filesBeside, newSource } from './support.js'

// File modes don't bind root.
const env = process.getuid?.() === 0 ? { NODE_OPTIONS: '--import=data:text/javascript,process.setuid(65534)' } : {}

test.each([
  ['file', 0o444, 0o777],
  ['folder', 0o666, 0o555],
])('a source with a read-only %s is migrated, verified and backed up, and gains no file', async (_, file, folder) => {
  const [original, target, outputs] = [newSource(), await scratchPostgres(), scratchDir()]
  const source = join(dirname(original), 'a #1 100%.db')
  renameSync(original, source)
  chmodSync(source, file)
  chmodSync(dirname(source), folder)
  chmodSync(outputs, 0o777)
  atEnd(() => chmodSync(dirname(source), 0o700))
  const files = filesBeside(source)
  for (const args of [
    ['migrate', '--target', target, '--migration-id', 'one'],
    ['verify', '--target', target],
    ['backup', '--output', join(outputs, 'copy.db')],
  ]) {
    const result = await runCommand('storage-migrate', [...args, '--source', source], { env })
    expect(result).toMatchObject({ status: 0, stderr: '' })
  }
  expect([filesBeside(source), existsSync(join(outputs, 'copy.db'))]).toEqual([files, true])
})
