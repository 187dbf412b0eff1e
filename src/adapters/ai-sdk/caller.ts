import type { ModelMessage } from 'ai'
import { unknownHandle } from '../../client/adapter.js'
import type { Use } from '../../client/index.js'
import { traceHistory } from './history.js'
import { partsOf } from './parts.js'
import type { Session } from './session.js'
import { stampOf } from './stamp.js'

export interface CallContext {
  toolCallId: string
  messages: ModelMessage[]
}

/** The answer that made a tool call. After an approval the call is in the history, still without a result. */
export function callerOf({ callers }: Session, { messages, toolCallId }: CallContext) {
  const last = messages.flatMap(partsOf).findLast((part) => part.toolCallId === toolCallId && 'toolName' in part)
  if (last?.type === 'tool-call') return { step: stampOf(last)?.step, isApproved: true, handles: [], finished: [] }
  const { handle, finished } = callers.get(toolCallId) ?? { handle: unknownHandle('tool-call'), finished: [] }
  return { step: handle.step, isApproved: false, handles: [handle], finished }
}

/** All that is behind the arguments of a tool or of its hooks: they get the history as well as the input. */
export async function usesOfCall(session: Session, { messages }: CallContext, caller: readonly Use[]) {
  const history = await traceHistory(session.run, messages, session)
  return { uses: [...session.uses, ...history.uses, ...caller], digest: history.digest }
}
