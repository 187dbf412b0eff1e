// Each execution of a tool is a step. An approved tool runs before any middleware, so it has its own gate.
import type { ToolExecutionOptions, ToolSet } from 'ai'
import { discardCrashed, inStep, withSiblings } from '../../client/adapter.js'
import { isDenied, type OpenStep } from '../../client/index.js'
import { audienceOfCall } from '../shared/tool-audience.js'
import { callerOf, handed, usesOfCall } from './caller.js'
import { ERROR_RESULT, isError, type Message, partsOf, resultOf } from './parts.js'
import { isGatedAlready, type Session, unwrap, wrapping } from './session.js'
import { gateHook } from './tool-hooks.js'
import { callOf, toolStepName } from './tool-steps.js'

type Tool = ToolSet[string]

const ALREADY_RUN =
  'This approved call was already run, so it was not run again. Any effect that it had stands: do not repeat it.'

const isAsyncIterable = (value: unknown): value is AsyncIterable<unknown> =>
  typeof value === 'object' && value !== null && Symbol.asyncIterator in value

/** Throws the denial that one of the tool errors in `messages` stands for. */
export function throwToolDenial({ denials }: Session, messages: readonly Message[]): void {
  const callers = new Map<string | undefined, string | undefined>()
  for (const part of messages.flatMap(partsOf)) {
    const call = callOf(part, callers)
    const denial = isError(part.output) && denials.get(toolStepName(call))
    if (denial) throw denial
  }
}

/** Asked after `step` has started, so that of two requests with one approval the second sees the first. */
async function isApprovalSpent({ run, noteEffects }: Session, step: OpenStep, name: string): Promise<boolean> {
  const tries = (await run.steps()).filter((each) => each.name === name)
  const earlier = tries.slice(
    0,
    tries.findIndex(({ id }) => id === step.id),
  )
  if (earlier.some(({ outputSha256 }) => noteEffects || outputSha256 !== undefined)) return true
  await discardCrashed(run, earlier, name)
  return false
}

/** Yields what the tool yields, or its one result. Each part of it runs within the step. */
async function* outputsOf(step: OpenStep, execute: () => unknown): AsyncGenerator<unknown> {
  const result = await inStep(step, execute)
  if (!isAsyncIterable(result)) return yield result
  const iterator = result[Symbol.asyncIterator]()
  yield* { [Symbol.asyncIterator]: () => ({ next: () => inStep(step, () => iterator.next()) }) }
}

async function* runTool(session: Session, toolName: string, tool: Tool, input: never, options: ToolExecutionOptions) {
  const { run, denials, siblings, reportNotFound } = session
  const { toolCallId, abortSignal: signal } = options
  const shownOptions = handed(session, options)
  const caller = callerOf(session, options)
  const name = toolStepName({ toolName, toolCallId, caller: caller.step })
  let step: OpenStep | undefined
  try {
    denials.delete(name)
    const { uses } = await usesOfCall(session, options, caller, caller.handles)
    const audience = [...(session.audience ?? []), ...(await audienceOfCall(session.toolAudience, toolName, input))]
    const started = () => siblings.get(caller.step) ?? []
    // The edits of an earlier try of this very call must not let it run again.
    const beside = () => (started().some((each) => each.name === name) ? [] : started().map(({ use }) => use))
    step = await withSiblings(beside, (more) =>
      run.start(name, { uses: [...uses, ...more], consumer: 'tool', audience, signal, reportNotFound }),
    )
    siblings.set(caller.step, [...started(), { name, use: { stepId: step.id, unfinished: true } }])
    session.subjects.set(step, shownOptions.messages)
    const isSpent = caller.isApproved && (await isApprovalSpent(session, step, name))
    let output: unknown
    try {
      if (isSpent) throw new Error(ALREADY_RUN)
      for await (output of outputsOf(step, () => tool.execute?.(input, shownOptions))) yield output
    } catch (error) {
      // The model is shown the error, which may quote what the tool read: so it is an output like any other.
      if (!isDenied(error)) await step.finish(ERROR_RESULT)
      throw error
    }
    const shown = await tool.toModelOutput?.({ toolCallId, input, output: output as never })
    await step.finish(resultOf(shown ?? { type: 'json', value: output }))
  } catch (error) {
    if (isDenied(error)) denials.set(name, error)
    throw error
  } finally {
    await step?.fail()
  }
}

async function lastOf(outputs: AsyncIterable<unknown>): Promise<unknown> {
  let last: unknown
  for await (const output of outputs) last = output
  return last
}

function gateExecute(session: Session, name: string, tool: Tool) {
  // The SDK must know before the gate has answered whether there will be preliminary results.
  const isStreaming = Object.prototype.toString.call(tool.execute) === '[object AsyncGeneratorFunction]'
  return wrapping(session, tool.execute, (input: never, options: ToolExecutionOptions) => {
    if (isGatedAlready(session, options.messages)) return tool.execute?.(input, options)
    const outputs = runTool(session, name, tool, input, options)
    return isStreaming ? outputs : lastOf(outputs)
  })
}

/** The user's own tool behind one that is gated, or behind a copy of one. */
function ungated(session: Session, given: Tool): Tool {
  const tool = unwrap(session, given)
  const wrapped = Object.entries(tool).filter(([, value]) => unwrap(session, value) !== value)
  if (wrapped.length === 0) return tool
  return { ...tool, ...Object.fromEntries(wrapped.map(([key, value]) => [key, unwrap(session, value)])) }
}

function gateTool(session: Session, name: string, given: Tool): Tool {
  const tool = ungated(session, given)
  const { needsApproval, onInputAvailable, onInputStart, onInputDelta } = tool
  const withoutMessages = <Options extends object>(hook: (options: Options) => unknown) =>
    wrapping(session, hook, (options: Options) => hook.call(tool, handed(session, options)))
  return wrapping(session, tool, {
    ...tool,
    ...(tool.execute && { execute: gateExecute(session, name, tool) }),
    ...(typeof needsApproval === 'function' && { needsApproval: gateHook(session, needsApproval.bind(tool)) }),
    ...(onInputAvailable && { onInputAvailable: gateHook(session, onInputAvailable.bind(tool)) }),
    ...(onInputStart && { onInputStart: withoutMessages(onInputStart) }),
    ...(onInputDelta && { onInputDelta: withoutMessages(onInputDelta) }),
  } as Tool)
}

export const gateTools = (session: Session): ToolSet =>
  Object.fromEntries(Object.entries(session.tools).map(([name, tool]) => [name, gateTool(session, name, tool)]))
