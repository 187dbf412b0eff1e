// The workflow's side and the interceptor, joined without a server. The taint test runs rereading on a real one.
import { expect, test, vi } from 'vitest'
import {
  changeNote,
  currentStep,
  denialOf,
  gated,
  gateInterceptor,
  input,
  withRepair,
} from '../../src/adapters/temporal/index.js'
import { createGateway } from '../../src/index.js'
import { atEnd, scratchDir } from '../support/scratch.js'
import { file, newFolder } from './support/changing-sources.js'

const actor = 'alice'

async function setup(match?: 'passage') {
  const folder = await newFolder({ a: 'One.\nTwo.\n' })
  const access = `${scratchDir({ access: '{ alice: [a], carol: [a] }' })}/access`
  const other =
    match &&
    (await createGateway({
      database: ':memory:',
      providers: { files: { type: 'files', root: folder.root, match, access } },
    }))
  if (other) atEnd(other.close)
  const activities = {
    draft: async () => (await currentStep().read({ ...file('a'), quote: 'Two.' })).text,
    async revise(text: string) {
      const prompt = changeNote(await currentStep().reread()) + text
      return currentStep().call({ prompt }, () => prompt)
    },
    update: () => currentStep().mutate({ provider: 'files' }, () => folder.put('a', 'Mine.')),
    publish: vi.fn(),
  }
  const intercept = gateInterceptor({ client: other?.client() ?? folder.client })
  const proxy = (activityType: string) => (envelope) => {
    const info = {
      activityType,
      activityId: crypto.randomUUID(),
      attempt: 1,
      workflowExecution: { runId: 'r', workflowId: 'w' },
    }
    return intercept({ info } as any).inbound!.execute!({ args: [envelope] } as any, ({ args }) =>
      activities[activityType](...args),
    )
  }
  return { ...folder, sent: activities.publish, plain: new Proxy({}, { get: (_, name) => proxy(String(name)) }) as any }
}

const reasonOf = (work: Promise<unknown>) => work.catch((error) => denialOf(error)?.decision.reasons[0]?.code)

test('an activity that is named in onChange rereads, and no other', async () => {
  const { plain, put, sent } = await setup()
  const { draft, revise, publish } = gated<any>(plain, { actor, onChange: { revise: 'reread' } })
  const old = await draft()
  put('a', 'Three.')
  expect(await reasonOf(publish(old))).toBe('source_changed')
  await publish(await revise(old))
  await publish(await gated<any>(plain, { actor, onChange: 'reread' }).revise(old))
  await withRepair<any, any>(plain, { actor, onChange: { revise: 'reread' } }, async (each) =>
    each.publish(await each.revise(old)),
  )
  expect(sent.mock.calls).toEqual(Array(3).fill([expect.stringMatching(/Three\..*Two\.$/s)]))
  expect(() => gated(plain, { actor, onChange: ['revise'] as any })).toThrow('onChange')
})

test("an activity's mutation counts for the activities that take its handle", async () => {
  const { plain, sent } = await setup()
  const { draft, update, publish } = gated<any>(plain, { actor })
  const text = await draft()
  const updated = await update(text)
  expect(await reasonOf(publish(text))).toBe('source_changed')
  await publish(text, updated)
  expect(sent).toHaveBeenCalledOnce()
})

test('a passage outlasts an edit elsewhere', async () => {
  const { plain, put, sent } = await setup('passage')
  const { draft, publish } = gated<any>(plain, { actor })
  const text = await draft()
  put('a', 'Zero.\nOne!\nTwo.\n')
  await publish(text)
  put('a', 'Two. But not always.\n')
  expect(await reasonOf(publish(text))).toBe('source_changed')
  expect(sent).toHaveBeenCalledOnce()
})

test("an activity's audience may come from its arguments", async () => {
  const { plain, sent } = await setup('passage')
  const { draft, publish } = gated<any>(plain, { actor, audience: { publish: (to: any) => [to.value] } })
  const text = await draft()
  expect(await reasonOf(publish(input('bob'), text))).toBe('source_forbidden')
  expect(await reasonOf(gated<any>(plain, { actor, audience: ['bob'] }).draft())).toBe('source_forbidden')
  await expect(publish(input(7), text)).rejects.toThrow('must be a list of actors')
  await publish(input('carol'), text)
  expect(sent.mock.calls).toEqual([['carol', 'Two.']])
})
