// The quick tier runs the source as it is, on SQLite alone: no build, no server but the gateway, and no browser.
import { fileURLToPath } from 'node:url'
import { defineConfig } from 'vitest/config'

export default defineConfig({
  resolve: {
    alias: [{ find: /^#built\/(.*)\.js$/, replacement: fileURLToPath(new URL('src/$1.ts', import.meta.url)) }],
  },
  test: {
    include: [
      'test/runmgr/{deletions,lifecycle,lineage,mutations,observe,passages,reading,rereading,sources,unfinished}.test.ts',
      'test/client/{client,hash,lineage}.test.ts',
      'test/adapters/ai-sdk/effects.test.ts',
      'test/extension/{config,reader}.test.ts',
      'test/ledger/tree.test.ts',
      'test/wfcompile/compile.test.ts',
      'test/validation/mutants/patches.test.ts',
    ],
    env: { TEST_STORES: 'sqlite' },
    execArgv: ['--conditions=source-recheck-source'],
    setupFiles: ['test/support/threads-from-source.ts'],
    maxWorkers: '100%',
    testTimeout: 60_000,
    hookTimeout: 120_000,
  },
})
