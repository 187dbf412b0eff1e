import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { resolve } from 'node:path'
import { expect, test } from 'vitest'
import { scratchDir } from '../support/scratch.js'

function checkImports(files: Record<string, string>) {
  const cwd = scratchDir({ 'CONTRIBUTING.md': readFileSync('CONTRIBUTING.md'), 'migrate/main.ts': '', ...files })
  const { status, stderr } = spawnSync(process.execPath, [resolve('scripts/check-imports.mjs')], { cwd })
  return { status, problems: (String(stderr).match(/^.*(?=: see)/gm) ?? []).sort() }
}

test('imports that the table allows pass', () => {
  const files = {
    'src/ledger/a.ts': "import 'zod'; import './b.js'; import { b } from '../store/b.js'",
    'src/client/a.ts': "import type { B } from '../protocol/b.js'",
    'src/adapters/one/a.ts': "import '../../client/adapter.js'; import '../two/b.js'",
    'src/cli/a.ts': "import '../store/b.js'",
  }
  expect(checkImports(files)).toEqual({ status: 0, problems: [] })
})

test('any other import fails, in every form', () => {
  const files = {
    'src/adapters/one/a.ts': "import '../../client/step.js'",
    'src/client/a.ts': "import { type B } from '../protocol/b.js'",
    'src/console/a.tsx': "import { b } from '../store/b.js'; export const a = <p>{b}</p>",
    'src/ledger/a.ts': "export * from '../server/b.js'; export type { C } from '#built/server/c.js'",
    'src/new/a.ts': '',
    'src/store/a.ts': "const load = () => import('../runmgr/b.js'); type C = import('../../migrate/c.js').C",
  }
  expect(checkImports(files)).toEqual({
    status: 1,
    problems: [
      'src/adapters/one/a.ts may not import src/client/step.ts',
      'src/client/a.ts may import only types from src/protocol/b.ts',
      'src/console/a.tsx may not import src/store/b.ts',
      'src/ledger/a.ts may not import src/server/b.ts',
      'src/ledger/a.ts may not import src/server/c.ts',
      'src/new/a.ts belongs to no row',
      'src/store/a.ts may not import migrate/c.ts',
      'src/store/a.ts may not import src/runmgr/b.ts',
    ],
  })
})
