// Each execution of a tool is a step. An approved tool runs before any middleware, so it has its own gate.
import type { ToolExecutionOptions, ToolSet } from 'ai'
import { type Handle, isDenied, type OpenStep } from '../../client/index.js'
import { inStep } from '../shared/current-step.js'
import { discardCrashed, unknownHandle } from '../shared/steps.js'
import { partsOf, resultOf, toolStepName, traceHistory } from './history.js'
import type { Session } from './session.js'
import { stampOf } from './stamp.js'

type Tool = ToolSet[string]

const isAsyncIterable = (value: unknown): value is AsyncIterable<unknown> =>
  typeof value === 'object' && value !== null && Symbol.asyncIterator in value

/** The step that made this call. After an approval the call is in the history, still without a result. */
function callerOf({ callers }: Session, { messages, toolCallId }: ToolExecutionOptions) {
  const last = messages.flatMap(partsOf).findLast((part) => part.toolCallId === toolCallId && 'toolName' in part)
  if (last?.type === 'tool-call') return { step: stampOf(last)?.step, uses: [] }
  const handle: Handle = callers.get(toolCallId) ?? unknownHandle('tool-call')
  return { step: handle.step, uses: [handle] }
}

/** Yields what the tool yields, or its one result. Each part of it runs within the step. */
async function* outputsOf(step: OpenStep, execute: () => unknown): AsyncGenerator<unknown> {
  const result = await inStep(step, execute)
  if (!isAsyncIterable(result)) return yield result
  const iterator = result[Symbol.asyncIterator]()
  yield* { [Symbol.asyncIterator]: () => ({ next: () => inStep(step, () => iterator.next()) }) }
}

async function* runTool(session: Session, toolName: string, tool: Tool, input: never, options: ToolExecutionOptions) {
  const { run, denials } = session
  const { toolCallId, messages, abortSignal: signal } = options
  const caller = callerOf(session, options)
  const name = toolStepName({ type: 'tool-call', toolName, toolCallId }, caller.step)
  let step: OpenStep | undefined
  try {
    denials.delete(name)
    // Only an approved call can be tried twice.
    if (caller.uses.length === 0) await discardCrashed(run, await run.steps(), name)
    const uses = [...(session.uses ?? []), ...(await traceHistory(run, messages, session)).uses, ...caller.uses]
    step = await run.start(name, { uses, consumer: 'tool', signal })
    let output: unknown
    try {
      for await (output of outputsOf(step, () => tool.execute?.(input, options))) yield output
    } catch (error) {
      // The model is shown the error, which may quote what the tool read: so it is an output like any other.
      if (!isDenied(error)) await step.finish(resultOf({ type: 'error-text' }))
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

function gateTool(session: Session, name: string, tool: Tool): Tool {
  if (!tool.execute) return tool
  // The SDK must know before the gate has answered whether there will be preliminary results.
  const isStreaming = Object.prototype.toString.call(tool.execute) === '[object AsyncGeneratorFunction]'
  const execute = (input: never, options: ToolExecutionOptions) => {
    const outputs = runTool(session, name, tool, input, options)
    return isStreaming ? outputs : lastOf(outputs)
  }
  return { ...tool, execute } as Tool
}

export const gateTools = (session: Session): ToolSet =>
  Object.fromEntries(Object.entries(session.tools).map(([name, tool]) => [name, gateTool(session, name, tool)]))
