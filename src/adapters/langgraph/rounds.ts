// A chat as rounds: each message with the results of its tool calls, since no model takes one without the other.
import { type BaseMessage, isAIMessage, isToolMessage } from '@langchain/core/messages'
import { unknownHandle } from '../../client/adapter.js'
import type { Handle } from '../../client/index.js'
import type { JudgedRound } from '../shared/stale-rounds.js'
import { isTyped } from './digest.js'
import { lineageIn } from './lineage.js'
import { messagesOf, toolsBehind } from './notes.js'
import { Provenance } from './provenance.js'

export interface Round extends JudgedRound {
  messages: BaseMessage[]
  uses: Handle[]
  /** The tools of the earlier rounds that it summarises. */
  summarised: string[]
}

function isWaiting([first, ...results]: readonly BaseMessage[]): boolean {
  const answered = new Set(results.filter(isToolMessage).map((result) => result.tool_call_id))
  return !!first && isAIMessage(first) && !!first.tool_calls?.some(({ id }) => !answered.has(id ?? ''))
}

export function roundsOf(values: unknown): Round[] {
  const provenance = new Provenance(lineageIn(values))
  const rounds: Round[] = []
  for (const message of messagesOf(values)) {
    const holders = provenance.holders('messages', message)
    const uses = holders.length > 0 || isTyped(message) ? holders : [unknownHandle('messages')]
    const round = message.getType() === 'tool' ? rounds.pop() : undefined
    const messages = [...(round?.messages ?? []), message]
    rounds.push({
      messages,
      uses: [...(round?.uses ?? []), ...uses],
      summarised: round?.summarised ?? toolsBehind(message, provenance),
      isWaiting: isWaiting(messages),
    })
  }
  return rounds
}

export const idsOf = ({ messages }: Round): string[] => messages.map(({ id }) => String(id))
