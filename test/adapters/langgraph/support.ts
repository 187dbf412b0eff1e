import {
  Annotation,
  Command,
  interrupt,
  MemorySaver,
  MessagesAnnotation,
  START,
  StateGraph,
} from '@langchain/langgraph'
import { onTestFinished, vi } from 'vitest'
import { createGate, currentStep, LineageAnnotation } from '../../../src/adapters/langgraph/index.js'
import { newGatedDesk } from '../support/desk.js'

export const MODES = ['gate.compile', 'builder.compile']

export const State = Annotation.Root({
  ...LineageAnnotation.spec,
  ...MessagesAnnotation.spec,
  question: Annotation<any>(),
  draft: Annotation<any>(),
  other: Annotation<any>(),
  notes: Annotation<any[]>({ reducer: (a, b) => [...a, ...b], default: () => [] }),
  facts: Annotation<object>({ reducer: (a, b) => ({ ...a, ...b }), default: () => ({}) }),
  agreed: Annotation<boolean>({ reducer: (a, b) => a && b }),
  latest: Annotation<string>({ reducer: (_, b) => b, default: () => '' }),
  total: Annotation<number>({ reducer: (a, b) => a + b, default: () => 0 }),
})
export const config = { configurable: { thread_id: 't' } }
export const resume = (value: unknown = true) => new Command({ resume: value })
export const read = async (id = 'refunds.md') => (await currentStep().read({ provider: 'docs', id })).text!
export const draft = async () => ({ draft: await read() })
export const approve = (state) => void interrupt(state.draft)

export async function setup({ mode = 'gate.compile', ...options }: any = {}) {
  const desk = await newGatedDesk()
  const gate = createGate({ client: desk.client, actor: 'alice', inputs: ['question'], ...options })
  const warn = vi.spyOn(console, 'warn').mockImplementation(() => {})
  onTestFinished(() => warn.mockRestore())
  const compile = (builder, options: object = { checkpointer: new MemorySaver() }): any =>
    mode === 'gate.compile' ? gate.compile(builder, options) : builder.compile(options)
  const publish = vi.fn()
  /** Gated nodes in a row. `[action, options]` gives options, and `{ bare }` is not gated. */
  function chain(nodes: Record<string, any>, compileOptions?: object) {
    const builder: any = new StateGraph(State)
    let previous: string = START
    for (const [name, node] of Object.entries(nodes)) {
      const [action, options] = [node].flat()
      builder.addNode(name, action.bare ?? gate.node(action, options), options).addEdge(previous, name)
      previous = name
    }
    return compile(builder, compileOptions)
  }
  const steps = async () =>
    (await (await desk.client.run({ id: 't', actor: 'alice' })).steps()).map(
      ({ name, status }) => `${name.split('#')[0]} ${status}`,
    )
  const repair = async (graph, failing: Promise<unknown>) =>
    gate.repair(graph, config, await failing.catch((error) => error))
  return { ...desk, gate, warn, compile, publish, chain, steps, repair }
}
