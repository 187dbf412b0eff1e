// A ToolNode as a gated node runs it.
import { type BaseMessage, isBaseMessage, ToolMessage } from '@langchain/core/messages'
import { isGraphInterrupt } from '@langchain/langgraph'
import { currentStep } from '../../client/adapter.js'
import { isNotFound, type Run } from '../../client/index.js'
import { ignore } from '../shared/values.js'
import { UnknownAudience } from './audience.js'
import type { Body } from './body.js'
import type { Config, Values } from './engine.js'
import { denialIn } from './errors.js'
import { hasResult, messagesOf, noteOf, ranStepName, type ToolCall } from './notes.js'
import { forItsAudience } from './rereading.js'

export interface ToolRunner {
  tools: { name: string }[]
  handleToolErrors: boolean
  func: Body
  invoke: Body
  run: Body
  runTool(call: ToolCall, config: Config, state: Values): Promise<unknown>
}

export const isToolNode = (action: object): action is ToolRunner => 'runTool' in action && 'run' in action

/**
 * One try of a ToolNode. When a call is denied, LangGraph aborts the others or loses their results. So each of those
 * that ran is then recorded as an empty step, by which a later try or `staleMessages` knows of it.
 */
export class ToolRound {
  private readonly calls: Promise<unknown>[] = []
  private readonly ran: string[] = []

  constructor(
    private readonly tools: ToolRunner,
    private readonly run: Run,
    /** Whether a call that ran in an earlier try is answered with a note. */
    private readonly noteEffects: boolean,
  ) {}

  readonly body: Body = async (state, config) => {
    const step = currentStep()
    const done = new Set(this.noteEffects ? (await this.run.steps()).map(({ name }) => name) : [])
    const asking = messagesOf(state).findLast((message) => message.getType() === 'ai')
    // The ToolNode itself may be running for other threads.
    const own: ToolRunner = Object.create(this.tools)
    own.func = (input, inner) => own.run(input, inner)
    own.runTool = (call, ...rest) => {
      const send = () => forItsAudience(step, call, () => this.tools.runTool(call, ...rest))
      const result = this.answer(call, asking, done, config.signal, send)
      this.calls.push(result)
      return result
    }
    try {
      return await own.invoke(state, config)
    } catch (error) {
      if (denialIn(error) || config.signal?.aborted) await Promise.allSettled(this.calls)
      throw error
    }
  }

  private async answer(
    call: ToolCall,
    asking: BaseMessage | undefined,
    done: Set<string>,
    signal: AbortSignal | undefined,
    send: () => Promise<unknown>,
  ) {
    const reply = (content: string, status: 'success' | 'error') =>
      new ToolMessage({ content, status, name: call.name, tool_call_id: call.id ?? '' })
    const name = asking && ranStepName(asking, call)
    if (name && done.has(name)) return reply(noteOf(call.name), 'success')
    // An abort ends the wait for a tool and not the tool, so one that has started counts as having run.
    signal?.throwIfAborted()
    try {
      const result = await send()
      if (name && (signal?.aborted || !isBaseMessage(result) || hasResult(result))) this.ran.push(name)
      return result
    } catch (error) {
      if (error instanceof UnknownAudience || (error instanceof Error && isNotFound(error)))
        return reply(error.message, 'error')
      if (name && signal?.aborted && !denialIn(error) && !isGraphInterrupt(error)) this.ran.push(name)
      throw error
    }
  }

  /** Call it after a denial or an abort. `run` must have no signal. */
  async recordEffects(run: Run): Promise<void> {
    for (const name of this.ran) await run.step(name, { uses: [], consumer: 'tool' }, () => null).catch(ignore)
  }
}
