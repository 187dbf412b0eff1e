import { executeChild, proxyActivities, proxyLocalActivities } from '@temporalio/workflow'
import { derive, gated, input, withRepair } from 'source-recheck/temporal'

const options = {
  startToCloseTimeout: '1 minute',
  retry: { initialInterval: '1ms', backoffCoefficient: 1, maximumAttempts: 5 },
}
const remote = proxyActivities(options)
const gate = { actor: 'alice', onChange: { revise: 'reread' } }

export const forward = (id, text) => gated(remote, gate).work(input(id), input([]), text)

const passings = {
  handle: (text) => text,
  derived: (text) => derive([text], (value) => [value]),
  nested: (text) => ({ list: [text] }),
  'inside input': (text) => input({ text }),
}

async function perform(activities, id, calls) {
  let text = input('')
  for (const { how, passing, tries, rereads } of calls) {
    const name = rereads ? 'revise' : 'work'
    const args = [input(id), input(tries), passings[passing](text)]
    if (how === 'plain') text = await activities[name](...args)
    if (how === 'with options') text = await activities[name].executeWithOptions({ summary: 'work' }, args)
    if (how === 'local') text = await gated(proxyLocalActivities(options), gate)[name](...args)
    if (how === 'child') text = await executeChild(forward, { args: [id, args[2]] })
  }
  await remote.strike(id)
  await activities.publish(input(id), text)
}

export const program = (id, { repairs, calls }) =>
  repairs
    ? withRepair(remote, gate, (activities) => perform(activities, id, calls))
    : perform(gated(remote, gate), id, calls)
