import { BaseChatModel } from '@langchain/core/language_models/chat_models'
import { AIMessage, type BaseMessage, HumanMessage } from '@langchain/core/messages'
import { tool } from '@langchain/core/tools'
import { Command, MemorySaver } from '@langchain/langgraph'
import { z } from 'zod'
import { createGate, currentStep } from '../../../src/adapters/langchain/index.js'
import { newGatedDesk } from '../support/desk.js'

export const config = { configurable: { thread_id: 't' } }
export const read = async (id = 'refunds.md') => (await currentStep().read({ provider: 'docs', id })).text!
export const call = (name: string, args: object = {}) => ({ id: crypto.randomUUID(), name, args })
export const lines = (messages: BaseMessage[]): string[] => messages.map(({ type, text }) => `${type}: ${text}`)
export const decide = (decision: object = { type: 'approve' }) => new Command({ resume: { decisions: [decision] } })
export const newTool = (name: string, body: (args: any, runtime: any) => unknown, options: object = {}) =>
  tool(body, { name, description: name, schema: z.looseObject({}), ...options })

/** Answers with the text or the tool calls that `plan` makes of its messages. */
export class ScriptedModel extends BaseChatModel {
  readonly prompts: string[] = []

  constructor(private readonly plan: (shown: string, messages: BaseMessage[]) => unknown) {
    super({})
  }

  _llmType() {
    return 'scripted'
  }

  override bindTools() {
    return this
  }

  async _generate(messages: BaseMessage[]) {
    const shown = lines(messages).join('\n')
    this.prompts.push(shown)
    const answer: any = await this.plan(shown, messages)
    const message = new AIMessage(typeof answer === 'string' ? answer : { content: '', tool_calls: answer })
    return { generations: [{ text: message.text, message }] }
  }
}

/** Reads the policy, sends it, and says so. */
export function readThenSend(shown: string) {
  const policy = shown.match(/Refunds take \d+ days/)?.[0]
  if (!policy) return [call('read')]
  return /Sent\.|"send" already ran/.test(shown) ? `Done: ${policy}` : [call('send', { text: policy })]
}

/** `params` gives the agent's options. Its tools are added to `read` and `send`. */
export async function setup(params: (desk: any) => any = () => ({}), options: object = {}) {
  const desk = await newGatedDesk()
  const gate = createGate({ client: desk.client, actor: 'alice', ...options })
  const sent: string[] = []
  const { plan = readThenSend, tools = [], ...rest } = params({ ...desk, gate, sent })
  const model = new ScriptedModel(plan)
  const agent: any = gate.createAgent({
    model,
    tools: [newTool('read', ({ id }) => read(id)), newTool('send', ({ text }) => sent.push(text) && 'Sent.'), ...tools],
    checkpointer: new MemorySaver(),
    ...rest,
  })
  const ask = (text = 'Tell them.', more: object = {}) => agent.invoke({ messages: [text], ...more }, config)
  /** As `ask`, without what has gone stale. */
  const say = async (text: string, more: object = {}) =>
    agent.invoke({ messages: [...(await gate.staleMessages(agent, config)), new HumanMessage(text)], ...more }, config)
  return { ...desk, gate, agent, model, sent, ask, say }
}
