// Compiled by types.test.ts, never run: the gate must keep the type inference of createAgent.
import { createMiddleware } from 'langchain'
import type { Client } from 'source-recheck/client'
import { createGate } from 'source-recheck/langchain'
import { z } from 'zod'

export async function langChain(client: Client): Promise<number> {
  const gate = createGate({ client, actor: (config) => config.context?.user })
  const counter = createMiddleware({ name: 'counter', stateSchema: z.object({ count: z.number().default(0) }) })
  const agent = gate.createAgent({
    model: 'a:b',
    middleware: [counter],
    responseFormat: z.object({ days: z.number() }),
  })
  const result = await agent.invoke({ messages: await gate.staleMessages(agent, {}) })
  await agent.invoke(null, (await gate.repair(agent, {}, new Error())).config)
  // @ts-expect-error The response has no such key.
  result.structuredResponse.weeks
  return result.count + result.structuredResponse.days
}
