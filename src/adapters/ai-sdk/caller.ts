import type { ModelMessage } from 'ai'
import { hashValue, unknownHandle } from '../../client/adapter.js'
import type { Use } from '../../client/index.js'
import { roundsOf, traceHistory } from './history.js'
import { type Part, partsOf } from './parts.js'
import type { Session } from './session.js'
import { stampOf } from './stamp.js'

export interface CallContext {
  toolCallId: string
  messages: ModelMessage[]
}

const isOf = (toolCallId: string) => (part: Part) => part.toolCallId === toolCallId && 'toolName' in part

/** The answer that made a tool call. After an approval the call is in the history, still without a result. */
export function callerOf({ callers }: Session, { messages, toolCallId }: CallContext) {
  const last = messages.flatMap(partsOf).findLast(isOf(toolCallId))
  const unknown = { finished: [], toolUses: [] }
  if (last?.type === 'tool-call') return { ...unknown, step: stampOf(last)?.step, isApproved: true, handles: [] }
  const { handle, ...round } = callers.get(toolCallId) ?? { ...unknown, handle: unknownHandle('tool-call') }
  return { ...round, step: handle.step, isApproved: false, handles: [handle] }
}

export type CallOrigin = ReturnType<typeof callerOf>

/** In a rereading chat the messages may be outdated or forbidden, so a tool and its hooks get none. */
export const handed = <Options extends object>({ onChange }: Session, options: Options): Options =>
  onChange === 'reread' ? { ...options, messages: [] } : options

/** All that is behind the arguments of a tool or of its hooks, as `handed` leaves them. `answer` is the use of its caller. */
export async function usesOfCall(session: Session, context: CallContext, caller: CallOrigin, answer: readonly Use[]) {
  const { run, onChange } = session
  if (onChange !== 'reread') {
    const history = await traceHistory(run, context.messages, session)
    return { uses: [...session.uses, ...history.uses, ...answer], digest: history.digest }
  }
  // The round of an approved call has the results of the calls beside it, and so their edits.
  const rounds = caller.isApproved ? await roundsOf(run, context.messages, session) : []
  const round = rounds.findLast(({ messages }) => messages.flatMap(partsOf).some(isOf(context.toolCallId)))
  return {
    uses: [...session.toolUses, ...caller.toolUses, ...(round?.uses ?? []), ...answer],
    digest: hashValue(['no history']),
  }
}
