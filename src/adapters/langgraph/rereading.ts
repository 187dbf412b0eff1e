// Puts the current text of the changed sources among a rereading node's messages, and sees that its model is sent it.
import { type BaseMessage, HumanMessage } from '@langchain/core/messages'
import { rereadNote } from '../../client/adapter.js'
import type { CallOptions, Consumer, OpenStep, RereadOptions, Step } from '../../client/index.js'
import { withNote } from '../shared/stale-rounds.js'
import type { CallGate } from './audience.js'

/** A node's step, with what LangChain's middleware needs of it. */
export interface NodeStep extends OpenStep {
  note?: HumanMessage
  /** Passes the node's gate again. */
  regate(consumer: Consumer): Promise<unknown>
  gateCall?: CallGate
}

export const isNodeStep = (step: Step): step is NodeStep => 'regate' in step

const NOTE_LEFT_OUT =
  'Sources have changed, and this prompt leaves out the note that gives their current text. ' +
  'Pass the messages that the node was given as `prompt`, or build it with currentStep().reread().'

export const withChangeNote = (messages: readonly BaseMessage[], note: HumanMessage): BaseMessage[] =>
  withNote(messages, note, messages.at(-1)?.getType() === 'human')

export async function rereading(step: OpenStep, options: RereadOptions): Promise<NodeStep> {
  const text = await rereadNote(step, options)
  const lastLine = text.slice(text.lastIndexOf('\n') + 1)
  let hasOwnItems = false

  /** An attempt includes what was reread by default, which would excuse a prompt that never held it. */
  function checked(call: CallOptions): CallOptions {
    const isLeftOut = !hasOwnItems && call?.prompt !== undefined && !JSON.stringify(call.prompt).includes(lastLine)
    if (isLeftOut) throw new TypeError(NOTE_LEFT_OUT)
    return call
  }

  return {
    ...step,
    ...(text && { note: new HumanMessage({ id: crypto.randomUUID(), content: text }) }),
    attempt: async (call) => step.attempt(checked(call)),
    call: async (call, send) => step.call(checked(call), send),
    stream: (call, send) => step.stream(checked(call), send),
    reread(bound) {
      hasOwnItems = true
      return step.reread(bound)
    },
    // Until the step has caught up, only its start admits a change.
    async regate(consumer) {
      if ((await rereadNote(step, options)) !== text) await step.gate([], { consumer })
    },
  } as NodeStep
}

/** Runs a tool's call under its audience. */
export function forItsAudience<T>(step: Step, call: Parameters<CallGate>[0], send: () => T): T | Promise<Awaited<T>> {
  return isNodeStep(step) && step.gateCall ? step.gateCall(call, send) : send()
}
