// Usage: node main.mjs start|approve [WORKFLOW_ID], while worker.mjs runs.
import { setTimeout as sleep } from 'node:timers/promises'
import { Client, Connection } from '@temporalio/client'
import { denialOf } from 'source-recheck/temporal'

const [command, workflowId = 'ticket-1'] = process.argv.slice(2)
if (!['start', 'approve'].includes(command)) {
  console.error('Usage: node main.mjs start|approve [WORKFLOW_ID]')
  process.exit(2)
}

const connection = await Connection.connect({ address: process.env.TEMPORAL_ADDRESS ?? '127.0.0.1:7233' })
const client = new Client({ connection })
const workflow = client.workflow.getHandle(workflowId)

/** Waits until the workflow ends, or shows a draft other than the one that was approved. */
async function follow(approved) {
  for (let polls = 0; polls < 300; polls++) {
    if ((await workflow.describe()).status.name !== 'RUNNING') return workflow.result()
    const draft = await workflow.query('shown')
    if (draft && draft.step !== approved) return console.log(`approve? ${draft.value}`)
    await sleep(200)
  }
  throw new Error('The workflow makes no progress. Is the worker running?')
}

try {
  if (command === 'start') await client.workflow.start('reply', { taskQueue: 'replies', workflowId, args: ['alice'] })
  const approved = command === 'approve' ? (await workflow.query('shown')).step : undefined
  if (approved) await workflow.signal('approve', approved)
  await follow(approved)
} catch (error) {
  const denial = denialOf(error)
  if (!denial) throw error
  for (const { code, source } of denial.decision.reasons) console.log(`denied: ${code} ${source?.id ?? ''}`)
  process.exitCode = 3
} finally {
  await connection.close()
}
