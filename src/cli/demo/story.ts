import type { Client, Handle, Run, Source } from '../../client/index.js'
import type { DemoFolder } from './folder.js'
import { expectVerdict, say, scene } from './narrator.js'

/** Stands in for a language model. The gateway never sees a prompt or an answer, so any model would do. */
function model(prompt: string): string {
  const [allowed = 0, passed = 0] = [...prompt.matchAll(/(\d+) days/g)].map(([, days]) => Number(days))
  return passed <= allowed ? 'Yes, we will refund your order.' : `Sorry, refunds end after ${allowed} days.`
}

const readStep = (run: Run, name: string, source: Source) =>
  run.step(name, { uses: [] }, async (step) => (await step.read(source)).text ?? '')

const readPolicy = (run: Run) => readStep(run, 'read-policy', { provider: 'docs', id: 'refunds.md' })

async function draftReply(run: Run, policy: Handle<string>, order: Handle<string>): Promise<Handle<string>> {
  const draft = await run.step('draft-reply', { uses: [policy, order] }, async (step) => {
    const style = await step.read({ provider: 'docs', id: 'style.md' })
    const prompt = `${style.text}\n${policy.value}\n${order.value}\nCan the customer have a refund?`
    return step.call({ prompt }, () => model(prompt))
  })
  say(`The draft: "${draft.value}"`)
  return draft
}

/** Returns the id of the first denial. */
export async function tellStory(client: Client, folder: DemoFolder): Promise<string | null> {
  const run = await client.run({ id: 'ticket-1042', actor: 'alice' })
  const mayBeSent = (draft: Handle) => run.gate([draft], { consumer: 'tool' })

  scene(1, 'An agent drafts a reply for alice. May it be sent?')
  const policy = await readPolicy(run)
  const order = await readStep(run, 'look-up-order', { provider: 'crm', id: 'orders/1042' })
  say(`docs/refunds.md says: "${policy.value}"`)
  say(`crm/orders/1042 says: "${order.value}"`)
  const draft = await draftReply(run, policy, order)
  await expectVerdict('allow', mayBeSent(draft))

  scene(2, 'Someone edits the policy. May the same draft be sent?')
  const edited = 'Refunds are given within 14 days.'
  folder.write('docs/refunds.md', edited)
  say(`docs/refunds.md now says: "${edited}"`)
  const decision = await expectVerdict('source_changed', mayBeSent(draft))

  scene(3, 'Repair: only the steps in redo run again.')
  await run.repair({ decision })
  const repaired = await draftReply(run, await readPolicy(run), order)
  await expectVerdict('allow', mayBeSent(repaired))

  scene(4, 'alice loses her right to the policy. Its text is the same.')
  folder.write('access.yaml', 'alice: ["style.md"]\n')
  await expectVerdict('source_forbidden', mayBeSent(repaired))
  folder.write('access.yaml', 'alice: ["**"]\n')
  say('She gets it back. Every gate decides anew.')
  await expectVerdict('allow', mayBeSent(repaired))

  scene(5, 'The CRM stops answering. The gate waits 3 seconds, and no longer.')
  folder.write('crm.down', '')
  await expectVerdict('deadline_exceeded', mayBeSent(repaired))
  folder.remove('crm.down')
  say('This denial is retryable, with nothing to redo. The CRM comes back.')
  await expectVerdict('allow', mayBeSent(repaired))
  return decision.id
}
