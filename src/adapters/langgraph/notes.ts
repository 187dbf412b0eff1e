// Which tools have run, and the notes that say so once their messages are gone.
import { type BaseMessage, isAIMessage, isBaseMessage, isToolMessage, type ToolMessage } from '@langchain/core/messages'
import type { Run } from '../../client/index.js'
import { isRecord } from '../shared/steps.js'
import { digest } from './digest.js'

export interface ToolCall {
  id?: string | undefined
  name: string
}

export const messagesOf = (values: unknown): BaseMessage[] =>
  isRecord(values) ? [values.messages].flat().filter(isBaseMessage) : []

export const hasResult = (message: BaseMessage): message is ToolMessage =>
  isToolMessage(message) && message.status !== 'error'

/** The name of the step that records a call whose result was lost. */
export const ranStepName = (asking: BaseMessage, call: ToolCall): string => `tool-ran#${digest([asking.id, call.id])}`

/** A model chose the name, so one that can't be a tool's may be text from a source. */
export const labelOf = (name: string): string => (/^[\w.-]{1,64}$/.test(name) ? `"${name}"` : '(unnamed)')

export const noteOf = (name: string): string =>
  `[Note from the application] The tool ${labelOf(name)} already ran. Its arguments and result are no longer shown. ` +
  'If it changed anything, do not repeat that. If it only looked something up, you may call it again.'

export interface Effect {
  /** The id of the message that asked for it. */
  askedIn: string | undefined
  call: ToolCall
  /** Whether the result is among the messages. */
  result: ToolMessage | undefined
}

/** The calls among `messages` that ran. */
export async function effectsIn(run: Run, messages: readonly BaseMessage[]): Promise<Effect[]> {
  const recorded = new Set((await run.steps()).map(({ name }) => name))
  const effects = new Map<string, Effect>()
  const asked = new Map<string | undefined, { message: BaseMessage; call: ToolCall }>()
  const add = (message: BaseMessage, call: ToolCall, result?: ToolMessage) => {
    const name = ranStepName(message, call)
    if (!effects.get(name)?.result) effects.set(name, { askedIn: message.id, call, result })
  }
  for (const message of messages) {
    for (const call of (isAIMessage(message) && message.tool_calls) || []) {
      asked.set(call.id, { message, call })
      if (recorded.has(ranStepName(message, call))) add(message, call)
    }
    if (!hasResult(message)) continue
    const origin = asked.get(message.tool_call_id)
    add(origin?.message ?? message, origin?.call ?? { id: message.tool_call_id, name: message.name ?? '' }, message)
  }
  return [...effects.values()]
}
