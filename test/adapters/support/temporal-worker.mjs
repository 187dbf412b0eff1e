import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { activityInfo } from '@temporalio/activity'
import { NativeConnection, Worker } from '@temporalio/worker'
import { connect } from 'source-recheck/client'
import { currentStep, gateInterceptor } from 'source-recheck/temporal'

const { TEMPORAL_ADDRESS: address, GATEWAY_URL: url, GATEWAY_KEY: key } = process.env

async function read() {
  console.log(`read ${activityInfo().attempt}`)
  return (await currentStep().read({ provider: 'docs', id: 'refunds.md' })).text
}

const ungated = {
  readUngated: async () => readFileSync('docs/refunds.md', 'utf8'),
  publishUngated: async (text) => writeFileSync('published.txt', text),
  changeUngated: async () => writeFileSync('docs/refunds.md', `Changed ${crypto.randomUUID()}`),
}

async function dieOnce() {
  const text = await read()
  if (existsSync('died')) return text
  writeFileSync('died', '')
  process.kill(process.pid, 'SIGKILL')
}

const worker = await Worker.create({
  connection: await NativeConnection.connect({ address }),
  taskQueue: 'tests',
  workflowBundle: { codePath: 'bundle.js' },
  activities: {
    ...ungated,
    read,
    dieOnce,
    echo: async (value) => value,
    withId: async (value) => [value, activityInfo().activityId],
  },
  interceptors: {
    activity: [gateInterceptor({ client: connect({ url, key, retries: 0 }), except: Object.keys(ungated) })],
  },
  stickyQueueScheduleToStartTimeout: '1s',
})
await worker.run()
