// Drafts a reply from two documents, waits for approval, and publishes it. See docs/temporal.md.
import { condition, defineQuery, defineSignal, proxyActivities, setHandler } from '@temporalio/workflow'
import { input, withRepair } from 'source-recheck/temporal'

const activities = proxyActivities({ startToCloseTimeout: '1 minute' })

export async function reply(actor) {
  let shown = null
  let approved
  setHandler(defineQuery('shown'), () => shown)
  setHandler(defineSignal('approve'), (step) => {
    approved = step
  })

  await withRepair(activities, { actor }, async ({ summarise, compose, publish }) => {
    const notes = await Promise.all([summarise(input('refunds')), summarise(input('shipping'))])
    const draft = await compose(notes)
    shown = draft
    // The approval names the draft's step, so it can't count for a repaired draft.
    await condition(() => approved === draft.step)
    await publish(draft)
  })
}
