// What is left of a tool's effect when its round is cut. A note holds the tool's name and nothing else of the round.
import type { UserModelMessage } from 'ai'
import { hashValue } from '../../client/adapter.js'
import { ERROR_RESULT, isError, type Message, partsOf } from './parts.js'
import { callOf, type RunSteps } from './tool-steps.js'

const OPENING = '[Automatic note: the tool "'
const RAN = '" already ran here, and any effect that it had stands. Its input and result are no longer shown.]'
const MAY_HAVE_RUN = '" was started here and did not end well. Any effect that it has may have happened.]'

export const isNote = (text: string): boolean =>
  text.startsWith(OPENING) && [RAN, MAY_HAVE_RUN].includes(text.slice(text.indexOf('"', OPENING.length)))

/** A user message, since some vendors refuse a system message in mid-chat, and some an assistant's at the end. */
const note = (toolName: string | undefined, ending: string): UserModelMessage => ({
  role: 'user',
  content: `${OPENING}${toolName}${ending}`,
})

/** The run's steps tell of a tool whose result was never stored. A result tells of one that ran somewhere else. */
export function notesOf(round: readonly Message[], steps: RunSteps): UserModelMessage[] {
  const parts = round.flatMap(partsOf)
  const results = parts.filter(({ type, output }) => type === 'tool-result' && !isError(output))
  const errorHash = hashValue(ERROR_RESULT)
  return parts
    .filter(({ type }) => type === 'tool-call')
    .flatMap((part) => {
      const tries = steps.triesOf(callOf(part, new Map()))
      const hasRun =
        results.some(({ toolCallId }) => toolCallId === part.toolCallId) ||
        tries.some(({ outputSha256 }) => outputSha256 !== undefined && outputSha256 !== errorHash)
      if (hasRun) return [note(part.toolName, RAN)]
      return tries.length > 0 ? [note(part.toolName, MAY_HAVE_RUN)] : []
    })
}
