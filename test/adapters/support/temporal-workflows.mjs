import { condition, defineSignal, proxyActivities, setHandler } from '@temporalio/workflow'
import { derive, gated, input, withRepair } from 'source-recheck/temporal'

const plain = proxyActivities({
  startToCloseTimeout: '20s',
  retry: { initialInterval: '100ms', backoffCoefficient: 1 },
})
const asAlice = () => gated(plain, { actor: 'alice' })

export async function control() {
  const draft = await plain.readUngated()
  let isApproved = false
  setHandler(defineSignal('approve'), () => {
    isApproved = true
  })
  await condition(() => isApproved)
  await plain.publishUngated(draft)
}

export async function crashing() {
  const { dieOnce } = gated(proxyActivities({ startToCloseTimeout: '20s', heartbeatTimeout: '3s' }), { actor: 'alice' })
  return asAlice().echo(await dieOnce())
}

const cases = {
  bare: async ({ echo, read }) => echo((await read()).value),
  nestedBare: async ({ echo, read }) => echo({ draft: await read(), note: 'pasted' }),
  edited: async ({ echo, read }) => echo({ ...(await read()), value: 'edited' }),
  ungated: () => plain.echo('text'),
  otherActor: async ({ read }) => gated(plain, { actor: 'bob' }).echo(await read()),
  async derived({ echo, read }, change) {
    const subject = derive([await read(), input('Re: ')], (text, prefix) => prefix + text)
    if (change) await plain.changeUngated()
    return echo({ subject, rest: [await echo()] })
  },
  outage: async ({ echo, read }) => echo(await read()),
  async insideInput({ echo, read }) {
    const draft = await read()
    await plain.changeUngated()
    return echo(input({ draft }))
  },
  withOptions: async ({ withId, read }) => withId.executeWithOptions({ activityId: 'chosen-id' }, [await read()]),
  restless: (_, once) =>
    withRepair(plain, { actor: 'alice', maxRepairs: 2, once }, async ({ echo, read }) => {
      const draft = await read()
      await plain.changeUngated()
      return echo(draft)
    }),
}

export const runCase = (name, ...args) => cases[name](asAlice(), ...args)
