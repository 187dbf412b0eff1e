// Builds a plan on the real engine.
import { HumanMessage } from '@langchain/core/messages'
import {
  Annotation,
  Command,
  InMemoryStore,
  MemorySaver,
  MessagesAnnotation,
  Send,
  START,
  StateGraph,
} from '@langchain/langgraph'
import { InMemoryCache } from '@langchain/langgraph-checkpoint'
import { LineageAnnotation } from '../../../../src/adapters/langgraph/index.js'
import { bodyOf, markersIn, type Place, shownBy, trialOf } from './nodes.js'
import type { NodePlan, Plan } from './plans.js'

export const INPUTS = ['text', 'question']

const State = Annotation.Root({
  ...LineageAnnotation.spec,
  ...MessagesAnnotation.spec,
  draft: Annotation(),
  question: Annotation(),
  notes: Annotation<string[]>({ reducer: (a, b) => [...a, ...b], default: () => [] }),
  text: Annotation<string>({ reducer: (a, b) => a + b, default: () => '' }),
  agreed: Annotation<boolean>({ reducer: (a, b) => a && b }),
})

const handlerOf =
  (place: Place, goto: string[]) =>
  (state, { error }, config) => {
    const shown = markersIn([shownBy(state, place, trialOf(config)), error.message])
    trialOf(config).sink(`the error handler of ${place.name}`, shown)
    return new Command({ update: { notes: [`handled ${shown}`] }, goto })
  }

/** Nodes that run side by side can't share a plain key or an inner graph's memory, and a crash would cut one off. */
const beside = (plan: NodePlan): NodePlan => ({
  ...plan,
  key: ['draft', 'question'].includes(plan.key) ? 'notes' : plan.key,
  readsIn: plan.readsIn === 'inner graph with memory' ? 'inner graph' : plan.readsIn,
  hitch: plan.hitch === 'crash' ? 'retry' : plan.hitch,
})

export function build(gate, plan: Plan, withCaches: boolean) {
  const compile = (builder, options?: object) => gate.compile(builder, options)
  const builder: any = new StateGraph(State)

  function add(target, node: NodePlan, place: Place, next: string[]) {
    target.addNode(
      place.name,
      gate.node(bodyOf(node, place), { reads: node.reads, onChange: node.rereads ? 'reread' : 'deny' }),
      {
        cachePolicy: withCaches && node.isCached,
        ...(node.hitch === 'retry' && { retryPolicy: { initialInterval: 1, jitter: false, logWarning: false } }),
        ...(node.hitch === 'errorHandler' && { errorHandler: handlerOf(place, next) }),
      },
    )
    for (const name of next) target.addEdge(place.name, name)
    return target
  }

  for (let stage = 0; stage <= plan.stages.length; stage++) {
    builder.addNode(`rest${stage}`, (_, config) => void trialOf(config).rest(), { defer: stage % 2 === 1 })
  }
  builder.addEdge(START, 'rest0')

  for (const [stage, { node, shape, sibling }] of plan.stages.entries()) {
    const [name, before, next] = [`node${stage}`, `rest${stage}`, `rest${stage + 1}`]
    const [alone, together] = [true, false].map((isAlone) => ({ name, stage, isAlone })) as [Place, Place]
    if (shape === 'Send from an edge') {
      add(builder, beside(node), together, [next]).addConditionalEdges(before, ({ lineage, ...state }) => [
        new Send(name, { ...state, lineage }),
        new Send(name, { messages: [new HumanMessage(`Check ${markersIn(state)}`)], lineage }),
      ])
    } else if (shape === 'Send in a Command') {
      const send = (state) => new Command({ goto: new Send(name, { draft: `Check ${markersIn(state)}` }) })
      add(builder, node, alone, [next]).addNode(`send${stage}`, gate.node(send), { ends: [name] })
      builder.addEdge(before, `send${stage}`)
    } else if (shape === 'parallel') {
      add(builder, beside(node), together, [next]).addEdge(before, name)
      add(builder, beside(sibling), { ...together, name: `sibling${stage}` }, [next]).addEdge(before, `sibling${stage}`)
    } else if (shape) {
      const inner = compile(add(new StateGraph(State), node, alone, []).addEdge(START, name))
      builder.addNode(`graph${stage}`, shape === 'subgraph' ? inner : gate.node(inner))
      builder.addEdge(before, `graph${stage}`).addEdge(`graph${stage}`, next)
    } else add(builder, node, alone, [next]).addEdge(before, name)
  }

  const last = { name: 'publish', stage: plan.stages.length, isAlone: true }
  const publish = async (state, config) => {
    const trial = trialOf(config)
    trial.sink('publish', markersIn([shownBy(state, last, trial), await config.store.search(['memos'])]))
  }
  builder.addNode('publish', gate.node(publish), plan.isLastHandled ? { errorHandler: handlerOf(last, []) } : {})
  builder.addEdge(`rest${last.stage}`, 'publish')
  return compile(builder, { checkpointer: new MemorySaver(), store: new InMemoryStore(), cache: new InMemoryCache() })
}
