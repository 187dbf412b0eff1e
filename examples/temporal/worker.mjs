// Usage: node worker.mjs. On many machines, give each `connect({ url, key })` in place of the embedded gateway.
import { writeFile } from 'node:fs/promises'
import { fileURLToPath } from 'node:url'
import { NativeConnection, Worker } from '@temporalio/worker'
import { createGateway } from 'source-recheck'
import { currentStep, gateInterceptor } from 'source-recheck/temporal'

const gateway = await createGateway({
  database: 'recheck.db',
  providers: { docs: { type: 'files', root: 'docs', access: 'access.yaml' } },
})

const activities = {
  async summarise(topic) {
    const { text } = await currentStep().read({ provider: 'docs', id: `${topic}.md` })
    console.log(`summarised ${topic}`)
    // Your model call goes here.
    return text.trim()
  },
  compose: async (notes) => notes.join(' '),
  async publish(text) {
    await writeFile('published.txt', text)
    console.log('published')
  },
}

const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS ?? '127.0.0.1:7233' })
const worker = await Worker.create({
  connection,
  taskQueue: 'replies',
  workflowsPath: fileURLToPath(new URL('workflows.mjs', import.meta.url)),
  activities,
  interceptors: { activity: [gateInterceptor({ client: gateway.client() })] },
  // So that a new worker takes over soon after this one is killed.
  stickyQueueScheduleToStartTimeout: '1s',
})
await worker.run()
await Promise.all([connection.close(), gateway.close()])
