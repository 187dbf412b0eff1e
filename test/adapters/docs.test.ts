import * as langgraph from '@langchain/langgraph'
import { expect, test, vi } from 'vitest'
import { newGatedDesk } from './support/desk.js'
import { runSnippet, snippetsOf } from './support/snippets.js'

test('the snippets of the LangGraph page deny, repair and publish', async () => {
  const { client, change } = await newGatedDesk()
  const [setup, check, repair] = snippetsOf('langgraph')
  const { Annotation, Command, interrupt, MemorySaver, START, StateGraph } = langgraph
  const send = vi.fn()
  const own = { client, send, llm: (prompt) => prompt, checkpointer: new MemorySaver() }
  const { graph, gate } = await runSnippet(
    setup!,
    { Annotation, interrupt, START, StateGraph, ...own },
    '{ graph, gate }',
  )
  const config = { configurable: { thread_id: 't', user_id: 'alice' } }
  await graph.invoke({ question: 'When?' }, config)
  await expect(runSnippet(check!, { graph, gate, config })).rejects.toMatchObject({
    decision: { reasons: [{ code: 'source_forbidden', actor: 'bob' }] },
  })
  change()
  await runSnippet(repair!, { graph, gate, config, Command })
  expect(send).not.toHaveBeenCalled()
  await runSnippet(repair!, { graph, gate, config, Command })
  expect(send.mock.calls).toEqual([['When?\nRefunds take 7 days.']])
})

test('the snippets of the Temporal page deny, repair and publish, with the interceptor called directly', async () => {
  const { client, change } = await newGatedDesk()
  const [worker, workflow, repair] = snippetsOf('temporal')
  const send = vi.fn()
  const own = { client, send, llm: (prompt) => prompt, options: {} }
  const create = vi.fn()
  await runSnippet(worker!, { Worker: { create }, ...own })
  const { activities, interceptors } = create.mock.calls[0]![0]
  let count = 0
  const proxy = (activityType: string) => (envelope) => {
    const info = {
      activityType,
      activityId: String(++count),
      attempt: 1,
      workflowExecution: { runId: 'r', workflowId: 'w' },
    }
    const { inbound } = interceptors.activity[0]({ info })
    return inbound.execute({ args: [envelope] }, ({ args }) => activities[activityType](...args))
  }
  const condition = vi.fn()
  const given = { proxyActivities: () => ({ draft: proxy('draft'), publish: proxy('publish') }), condition }
  const reply = await runSnippet(workflow!, given, 'reply')
  condition.mockImplementationOnce(() => change('Refunds take 9 days.')).mockImplementationOnce(() => change())
  await expect(reply('alice', 'When?')).rejects.toThrow('source_changed')
  await runSnippet(repair!, { ...given, actor: 'alice', question: 'When?' })
  expect(send.mock.calls).toEqual([['When?\nRefunds take 7 days.']])
})

test('the snippet of the page on audiences sends no mail to someone without the right', async () => {
  const { client } = await newGatedDesk()
  const [send, run] = [vi.fn(), await client.run({ actor: 'alice' })]
  const mailing = runSnippet(snippetsOf('audience')[0]!, { run, send, llm: (prompt) => prompt })
  await expect(mailing).rejects.toMatchObject({ decision: { reasons: [{ code: 'source_forbidden', actor: 'bob' }] } })
  expect(send).not.toHaveBeenCalled()
})
