// A worker thread is started by Node, which can't load the source by itself. Without a build, jiti loads it.
import { createRequire } from 'node:module'
import { vi } from 'vitest'

vi.mock('node:worker_threads', async (importOriginal) => {
  const threads = await importOriginal<typeof import('node:worker_threads')>()
  const jiti = createRequire(import.meta.url).resolve('jiti')
  class Worker extends threads.Worker {
    constructor(script: string, options: object) {
      const path = JSON.stringify(script)
      super(`require(${JSON.stringify(jiti)}).createJiti(${path}).import(${path})`, { ...options, eval: true })
    }
  }
  return { ...threads, Worker }
})
