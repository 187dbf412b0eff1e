import { stepCountIs, tool } from 'ai'
import { expect, test } from 'vitest'
import { z } from 'zod'
import { currentStep, dropStale, gated } from '../../../src/adapters/ai-sdk/index.js'
import { connect } from '../../../src/client/index.js'
import { signIn, startWorld } from '../../console/support.js'
import { ADMIN_KEY } from '../../support/gateway.js'
import { source, success } from '../../support/project.js'
import { engines, readCall, scripted, user } from './models.js'

test('a chat that dropStale cuts in observe mode is one incident, and shows on the overview', async () => {
  const world = await startWorld()
  const { url } = world.gateway
  const project = await world.project()
  await project.put({ mode: 'observe' })
  const run = await connect({ url, key: ADMIN_KEY, project: project.id }).run({ actor: 'alice' })
  const execute = async ({ id }) => (await currentStep().read(source(id))).text
  const tools = { read: tool({ inputSchema: z.object({ id: z.string() }), execute }) }
  let messages: any[] = []
  for (const id of ['b', 'a', 'c']) {
    messages = [...messages, user()]
    const settings = { model: scripted([readCall(id)]), tools, messages, stopWhen: stepCountIs(9) }
    messages = [...messages, ...(await engines.generate(gated(run, settings)))]
  }
  project.shelf.put('a', 'edited')
  expect(await dropStale(run, messages, { onlyEnforced: true })).toEqual(messages)
  expect(messages.length - (await dropStale(run, messages)).length).toBe(6)

  const { incidents, total } = success(await project.get('/incidents'))
  expect(incidents).toMatchObject([{ reason: 'source_changed', source: source('a'), actors: { newest: ['alice'] } }])
  // The message that asks for the source is cut with its result, but is not stale itself.
  expect(total).toMatchObject({ denied: 0, wouldDeny: 0, filtered: 2, outputs: { count: 5 } })
  const { text } = await (await signIn(url)).get(`/console/projects/${project.id}`)
  expect(text).toContain('2 filters found stale outputs. Callers drop those even now')
})
