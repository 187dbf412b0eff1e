// One chat on each engine, as its page in the docs has it, with a model that does what a turn's script says.
import { HumanMessage } from '@langchain/core/messages'
import { Annotation, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph'
import { ToolNode, toolsCondition } from '@langchain/langgraph/prebuilt'
import { stepCountIs, tool } from 'ai'
import { z } from 'zod'
import * as aiSdk from '../../../src/adapters/ai-sdk/index.js'
import * as langchain from '../../../src/adapters/langchain/index.js'
import * as langgraph from '../../../src/adapters/langgraph/index.js'
import * as sdkModels from '../ai-sdk/models.js'
import { call, config, newTool, ScriptedModel } from '../langchain/support.js'

type Calls = [name: string, args?: object][]

export interface ChatSetup {
  client: any
  /** The second argument is all else that the engine hands a tool of the conversation. */
  tools: Record<string, (args: any, handed: unknown) => unknown>
  /** For the model call. */
  options?: object
  /** For `dropStale` or `staleMessages`, which are not called without it. */
  cut?: object
  /** More settings of the engine. */
  settings?: object
}

/** Gives the tool calls or the text with which the model answers a prompt. */
type Respond = (prompt: string) => Calls | string
type Engine = (setup: ChatSetup, respond: Respond) => { ask(question: string): Promise<unknown>; saved(): Promise<any> }

const textOf = (value: unknown) => JSON.stringify(value, (key, each) => (key === 'providerOptions' ? undefined : each))

const onAiSdk =
  (send: (settings: object) => Promise<any[]>): Engine =>
  ({ client, tools: bodies, options, cut, settings }, respond) => {
    let history: any[] = []
    function answer(prompt) {
      const reply = respond(textOf(prompt))
      if (typeof reply === 'string') return [sdkModels.text(reply)]
      return reply.map(([name, args = {}], index) => sdkModels.call(name, args, `call_${index}`))
    }
    const tools = Object.fromEntries(
      Object.entries(bodies).map(([name, body]) => [
        name,
        tool({ inputSchema: z.looseObject({}), execute: async (args, { messages }) => body(args, messages) }),
      ]),
    )
    return {
      saved: async () => history,
      async ask(question) {
        const run = await client.run({ id: 't', actor: 'alice' })
        history = [...(cut ? await aiSdk.dropStale(run, history, cut) : history), sdkModels.user(question)]
        const model = sdkModels.scripted(...Array(9).fill(answer))
        const given = { model, tools, messages: history, stopWhen: stepCountIs(9), ...settings }
        try {
          history = [...history, ...(await send(aiSdk.gated(run, given, options)))]
        } catch (error) {
          history = [...history, ...aiSdk.finishedMessages(error)]
          throw error
        }
      },
    }
  }

const toolsOf = (bodies: ChatSetup['tools']) =>
  Object.entries(bodies).map(([name, body]) => newTool(name, (args, runtime) => body(args, runtime.state?.messages)))

const modelOf = (respond: Respond) =>
  new ScriptedModel((_, messages) => {
    const reply = respond(textOf(messages.map((message: any) => [message.content, message.tool_calls])))
    return typeof reply === 'string' ? reply : reply.map(([name, args]) => call(name, args))
  })

function onGraph(gate, graph, cut: object | undefined) {
  return {
    saved: async () => (await graph.getState(config)).values.messages,
    async ask(question: string) {
      const removals = cut ? await gate.staleMessages(graph, config, cut) : []
      await graph.invoke({ messages: [...removals, new HumanMessage(question)] }, config)
    },
  }
}

const onLangGraph: Engine = ({ client, tools, options: { noteEffects, ...options } = {} as any, cut }, respond) => {
  const gate = langgraph.createGate({ client, actor: 'alice', noteEffects })
  const model = modelOf(respond)
  async function answer({ messages }) {
    return { messages: [await langgraph.currentStep().call({ prompt: messages }, () => model.invoke(messages))] }
  }
  const builder = new StateGraph(Annotation.Root({ ...langgraph.LineageAnnotation.spec, ...MessagesAnnotation.spec }))
    .addNode('answer', gate.node(answer, options))
    .addNode('tools', gate.node(new ToolNode(toolsOf(tools), { handleToolErrors: false })))
    .addEdge(START, 'answer')
    .addConditionalEdges('answer', toolsCondition)
    .addEdge('tools', 'answer')
  return onGraph(gate, gate.compile(builder, { checkpointer: new MemorySaver() }), cut)
}

const onLangChain: Engine = ({ client, tools, options, cut, settings }, respond) => {
  const gate = langchain.createGate({ client, actor: 'alice', ...options })
  const params = { model: modelOf(respond), tools: toolsOf(tools), checkpointer: new MemorySaver(), ...settings }
  return onGraph(gate, gate.createAgent(params), cut)
}

const engines = {
  generateText: onAiSdk(sdkModels.engines.generate),
  streamText: onAiSdk(sdkModels.engines.stream),
  LangGraph: onLangGraph,
  LangChain: onLangChain,
}

export type EngineName = keyof typeof engines

export function newChat(engine: EngineName, setup: ChatSetup) {
  const prompts: string[] = []
  let script: (Calls | ((prompt: string) => Calls))[] = []
  let turn = 0
  const { ask, saved } = engines[engine](setup, (prompt) => {
    prompts.push(prompt)
    const next = script.shift()
    return (typeof next === 'function' ? next(prompt) : next) ?? `Answer ${turn}.`
  })
  return {
    prompts,
    /** The history that the application keeps. */
    saved: async () => textOf(await saved()),
    /** One turn, in which the model asks for these rounds of tools and then answers. Gives its last prompt. */
    async say(...rounds: typeof script) {
      script = rounds
      await ask(`Question ${++turn}.`)
      return prompts.at(-1)!
    },
  }
}
