// Builds a plan on the real engine. Each model, tool and hook shows all that it gets to a sink, and hands it on.
import { HumanMessage, ToolMessage } from '@langchain/core/messages'
import { Command, getCurrentTaskInput, InMemoryStore, interrupt, MemorySaver } from '@langchain/langgraph'
import * as langchain from 'langchain'
import { z } from 'zod'
import { call, newTool, read, ScriptedModel } from '../../../adapters/langchain/support.js'
import { markersIn, repeated } from '../langgraph/nodes.js'
import type { MIDDLEWARE, Plan } from './plans.js'

export interface Watch {
  /** Called where a source may change. */
  rest(): void
  sink(where: string, text: string): void
}

/** Shows the markers in `value` to the sink, and answers with them. */
type Show = (where: string, value: unknown) => string

function toolsOf(gate, show: Show) {
  const reader = new ScriptedModel((shown) =>
    shown.includes('tool: ') ? repeated(show('the inner model', shown)) : [call('read')],
  )
  const inner = gate.createAgent({ model: reader, tools: [newTool('read', () => read())] })
  const bodies = {
    read: () => read(),
    send: () => 'Sent.',
    ask: async () => `${await read()} ${interrupt('ask')}`,
    fail: async () => Promise.reject(new Error(`planned failure after ${await read()}`)),
    remember: async (_, { store }) => store.put(['memos'], 'a', { text: await read() }).then(() => 'Saved.'),
    recall: async (_, { store }) => markersIn(await store.search(['memos'])),
    delegate: async (args) => (await inner.invoke({ messages: [`Check ${args.text}`] })).messages.at(-1).text,
    async keep(_, { toolCallId: tool_call_id }) {
      const messages = [new ToolMessage({ content: 'Kept.', tool_call_id })]
      return new Command({ update: { kept: await read(), messages } })
    },
  }
  return Object.entries(bodies).map(([name, body]) =>
    newTool(name, (args, runtime) => {
      show(`the tool ${name}`, [args, runtime.state, getCurrentTaskInput()])
      return body(args, runtime)
    }),
  )
}

function middlewareOf(plan: Plan, model, show: Show): Record<(typeof MIDDLEWARE)[number], () => object> {
  const retry = { initialDelayMs: 0, maxRetries: 1 }
  const interruptMode = plan.approvesEachCall && plan.version === 'v2' ? 'per_call' : 'batched'
  const description = (...shown) => show('the approver', shown.slice(0, 2))
  const summariser = new ScriptedModel((shown) => `So far: ${show('the summariser', shown)}`)
  return {
    summary: () =>
      langchain.summarizationMiddleware({ model: summariser, trigger: { messages: 4 }, keep: { messages: 1 } }),
    approval: () =>
      langchain.humanInTheLoopMiddleware({
        interruptMode,
        interruptOn: { send: { allowedDecisions: ['approve'], description } },
      }),
    'model retry': () => langchain.modelRetryMiddleware(retry),
    'model fallback': () => langchain.modelFallbackMiddleware(model),
    'tool retry': () => langchain.toolRetryMiddleware({ ...retry, onFailure: ({ message }) => message }),
    'tool selector': () => ({
      name: 'selector',
      wrapModelCall(request, handler) {
        show('the selector', request.messages)
        return handler(request)
      },
    }),
    'dynamic prompt': () => langchain.dynamicSystemPromptMiddleware(() => read()),
    'context editing': () =>
      langchain.contextEditingMiddleware({
        edits: [new langchain.ClearToolUsesEdit({ trigger: { messages: 4 }, keep: { messages: 1 } })],
      }),
    'call limit': () => langchain.modelCallLimitMiddleware({ threadLimit: 1000 }),
    judge: () => ({
      name: 'judge',
      stateSchema: z.object({ verdict: z.string().nullish() }),
      afterModel: (state) => ({ verdict: `Fine: ${show('the judge', state)}` }),
    }),
    reminder: () => ({
      name: 'reminder',
      stateSchema: z.object({ kept: z.string().nullish() }),
      beforeAgent: (state) => ({ messages: [new HumanMessage(`Recall ${show('the reminder', state)}`)] }),
    }),
  }
}

/** `rounds` holds the calls that the model has yet to ask for in this turn. */
export function build(gate, plan: Plan, watch: Watch, rounds: string[][]) {
  const show: Show = (where, value) => {
    const text = markersIn(value)
    watch.sink(where, text)
    return text
  }
  const responseFormat = plan.isStructured ? langchain.toolStrategy(z.object({ text: z.string() })) : undefined
  const isRetried = plan.middleware.some((name) => name.startsWith('model '))
  let calls = 0
  const model = new ScriptedModel((shown) => {
    const text = repeated(show('the model', shown))
    watch.rest()
    if (isRetried && calls++ % 3 === 1) throw new Error('planned failure')
    // Two writes to one plain key in a superstep are an error.
    const names = [...new Set(rounds.shift() ?? responseFormat?.map(({ name }) => name))]
    return names.length > 0 ? names.map((name) => call(name, { text })) : `It says ${text}`
  })
  const middleware = middlewareOf(plan, model, show)
  return gate.createAgent({
    model,
    responseFormat,
    version: plan.version,
    tools: toolsOf(gate, show),
    middleware: plan.middleware.map((name) => middleware[name]()),
    stateSchema: z.object({ kept: z.string().nullish() }),
    checkpointer: new MemorySaver(),
    store: new InMemoryStore(),
  })
}
