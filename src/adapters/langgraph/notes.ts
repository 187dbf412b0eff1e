// Which tools have run, and the notes that say so once their messages are gone.
import {
  type BaseMessage,
  HumanMessage,
  isAIMessage,
  isBaseMessage,
  isToolMessage,
  type ToolMessage,
} from '@langchain/core/messages'
import type { Run } from '../../client/index.js'
import { isRecord } from '../shared/values.js'
import { digest } from './digest.js'
import { type Config, readChannel } from './engine.js'
import { lineageIn } from './lineage.js'
import { Provenance } from './provenance.js'
import { REMOVE_ALL, type Written } from './update.js'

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
const safeName = (name: string | undefined) => (name && /^[\w.-]{1,64}$/.test(name) ? name : '')

export const labelOf = (name: string): string => (safeName(name) ? `"${name}"` : '(unnamed)')

export const noteOf = (name: string): string =>
  `[Note from the application] The tool ${labelOf(name)} already ran. Its arguments and result are no longer shown. ` +
  'If it changed anything, do not repeat that. If it only looked something up, you may call it again.'

/** A human message is the one kind that every chat model takes at any place, and it needs no step. */
export const noteMessage = (tools: readonly string[], id?: string): HumanMessage =>
  new HumanMessage({
    ...(id && { id }),
    content: tools.map(noteOf).join('\n'),
    response_metadata: { source_recheck: 'note', tools: tools.map(safeName) },
  })

/** The tools whose results are gone, and of which this message tells as a note or a summary. */
export function toolsBehind(message: BaseMessage, provenance: Provenance): string[] {
  const { source_recheck: kind, tools }: Record<string, unknown> = message.response_metadata
  if (kind === 'note' && Array.isArray(tools)) return tools
  return provenance.holders('messages', message).flatMap(({ value }) => value.removedTools ?? [])
}

/** A summary may be all that tells of a tool that ran. Should it be cut, a note must name that tool. */
export function toolsRemovedBy(written: readonly Written[], config: Config): string[] {
  const update = written.flatMap(([key, messages]) => (key === 'messages' ? messagesOf({ messages }) : []))
  const removed = new Set(update.filter((message) => message.getType() === 'remove').map(({ id }) => id))
  if (removed.size === 0) return []
  const kept = new Set(update.map(digest))
  const before = messagesOf({ messages: readChannel(config, 'messages') })
  const calls = before.flatMap((message) => (isAIMessage(message) && message.tool_calls) || [])
  const provenance = new Provenance(lineageIn({ lineage: readChannel(config, 'lineage') }))
  const tools = before
    .filter((message) => (removed.has(REMOVE_ALL) || removed.has(message.id)) && !kept.has(digest(message)))
    .flatMap((message) =>
      hasResult(message)
        ? safeName(message.name ?? calls.find(({ id }) => id === message.tool_call_id)?.name)
        : toolsBehind(message, provenance),
    )
  return [...new Set(tools)]
}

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
