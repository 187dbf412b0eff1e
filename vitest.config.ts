import { defineConfig } from 'vitest/config'
import { BaseSequencer, type TestSpecification } from 'vitest/node'

/** Vitest starts with the largest files. The one that runs all Python tests is small, and takes longest. */
class PythonFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (moduleId.endsWith('pytest.test.ts') ? 0 : 1)
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b))
  }
}

const timeouts = { testTimeout: 60_000, hookTimeout: 120_000 }

export default defineConfig({
  test: {
    globalSetup: ['test/support/global-setup.ts'],
    // By default Vitest leaves a core free, which on two cores means one file at a time.
    maxWorkers: '100%',
    sequence: { sequencer: PythonFirst },
    projects: [
      {
        test: {
          name: 'main',
          include: ['test/**/*.test.ts'],
          exclude: ['test/adapters/ai-sdk/sdk-7.test.ts'],
          ...timeouts,
        },
      },
      // `ai` is version 6. The adapter's tests run once more, on version 7.
      {
        resolve: { alias: { ai: 'ai-7', '@ai-sdk/openai-compatible': 'openai-compatible-3' } },
        test: {
          name: 'ai-7',
          include: ['test/adapters/ai-sdk/*.test.ts', 'test/validation/taint/ai-sdk.test.ts'],
          ...timeouts,
        },
      },
    ],
  },
})
