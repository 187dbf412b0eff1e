import { defineConfig } from 'vitest/config'

const timeouts = { testTimeout: 60_000, hookTimeout: 120_000 }

export default defineConfig({
  test: {
    globalSetup: ['test/support/global-setup.ts'],
    // Most tests wait for servers and deadlines, so they need not leave a core free.
    maxWorkers: '100%',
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
