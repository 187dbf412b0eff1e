// Compiled by types.test.ts, never run: the adapters must keep the engines' own type inference.
import { Annotation, MessagesAnnotation, StateGraph } from '@langchain/langgraph'
import { ToolNode } from '@langchain/langgraph/prebuilt'
import { proxyActivities } from '@temporalio/workflow'
import type { Client } from 'source-recheck/client'
import { createGate, LineageAnnotation } from 'source-recheck/langgraph'
import { derive, gated as gatedActivities, input } from 'source-recheck/temporal'

export async function langGraph(client: Client) {
  const State = Annotation.Root({ ...LineageAnnotation.spec, ...MessagesAnnotation.spec, draft: Annotation<string> })
  const gate = createGate<typeof State.State>({ client, actor: (config) => config.configurable?.user_id })
  const named = async (state: typeof State.State) => ({ draft: state.draft.trim() })
  const builder = new StateGraph(State)
    .addNode('named', gate.node(named))
    .addNode(
      'inline',
      gate.node((state) => ({ draft: state.draft.trim() }), { reads: ['draft'] }),
    )
    .addNode('tools', gate.node(new ToolNode([], { handleToolErrors: false })))
  const graph = gate.compile(builder, { interruptBefore: ['named'] })
  // @ts-expect-error The graph has no such node.
  gate.compile(builder, { interruptBefore: ['other'] })
  await gate.staleMessages(builder.compile(), {}, { noteEffects: true })
  await graph.invoke(null, (await gate.repair(graph, {}, new Error())).config)
  await graph.invoke({ messages: await gate.staleMessages(graph, {}) })
}

export async function temporal(activities: {
  draft(q: string): Promise<string>
  send(to: { text: string }): Promise<void>
}) {
  const { draft, send } = gatedActivities(activities, { actor: 'alice' })
  const text = await draft(input('Hi'))
  await send({ text: derive([text], (value) => value.trim()) })
  // @ts-expect-error A bare value has lost its step.
  await send({ text: text.value })
}

export async function temporalOptions() {
  const { draft } = gatedActivities(proxyActivities<{ draft(q: string): Promise<string> }>({}), { actor: 'alice' })
  const { value } = await draft.executeWithOptions({ summary: 'Draft' }, [input('Hi')])
  // @ts-expect-error A bare value has lost its step.
  await draft.executeWithOptions({}, [value.trim()])
}
