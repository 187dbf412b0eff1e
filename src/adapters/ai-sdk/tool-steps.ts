// The SDK gives a tool no way to stamp its result, so the steps behind a result are found by their name.
import { hashValue, unknownHandle } from '../../client/adapter.js'
import type { Handle, Run, StepRecord } from '../../client/index.js'
import { isError, type Part, resultOf } from './parts.js'
import { stampOf } from './stamp.js'

/** A tool call, with the id of the step that made it. */
export interface ToolCall {
  toolName?: string
  toolCallId?: string
  caller: string | undefined
}

/** The tool call that a part is, or answers. `callers` holds the steps of the calls before it, by their ids. */
export function callOf(part: Part, callers: Map<string | undefined, string | undefined>): ToolCall {
  const { toolName, toolCallId } = part
  if (part.type === 'tool-call') callers.set(toolCallId, stampOf(part)?.step)
  return { toolName, toolCallId, caller: callers.get(toolCallId) }
}

export const toolStepName = ({ toolName, toolCallId, caller }: ToolCall): string =>
  `${toolName}#${hashValue([caller, toolCallId]).slice(0, 32)}`

/** Without the tool's name, which in an invalid call is any text that the model wrote. */
export const repairStepName = ({ toolCallId, caller }: ToolCall): string =>
  `repairToolCall#${hashValue(['repair', caller, toolCallId]).slice(0, 32)}`

/** What convertToModelMessages puts in place of the result of a tool that it was not given. */
const OMITTED = 'Tool output omitted because the tool is no longer available.'
const DENIAL = /^(DeniedError: )?Denied: [a-z_, ]+\.$/

export class RunSteps {
  private readonly byName = new Map<string, StepRecord[]>()
  private readonly ids = new Set<string | undefined>()

  constructor(steps: readonly StepRecord[] = []) {
    for (const step of steps) {
      this.ids.add(step.id)
      if (!this.byName.get(step.name)?.push(step)) this.byName.set(step.name, [step])
    }
  }

  static async of(run: Run): Promise<RunSteps> {
    return new RunSteps(await run.steps())
  }

  /** Each execution of the tool for this call, oldest first. */
  triesOf(call: ToolCall): readonly StepRecord[] {
    return this.byName.get(toolStepName(call)) ?? []
  }

  usesOfResult(call: ToolCall, output: Part['output']): Handle[] {
    if (output?.type === 'text' && output.value === OMITTED) return []
    const value = resultOf(output)
    const hash = hashValue(value)
    const tries = [...(this.byName.get(repairStepName(call)) ?? []), ...this.triesOf(call)]
    const matching = tries.filter(({ outputSha256 }) => outputSha256 === hash)
    // Which try an error came from can't be told, so all count.
    const steps = matching.length === 0 ? tries.slice(-1) : matching.slice(isError(output) ? 0 : -1)
    if (steps.length > 0) return steps.map(({ id }) => ({ step: id, value }))
    return this.isMadeBySdk(call, output) ? [] : [unknownHandle(`tool-result:${call.toolName}`)]
  }

  /**
   * The SDK itself reports an invalid call or a refused approval. But an error has no step here either if its tool
   * was denied at the gate, or ran in another run.
   */
  private isMadeBySdk({ caller }: ToolCall, output: Part['output']): boolean {
    if (output?.type === 'execution-denied') return true
    return isError(output) && this.ids.has(caller) && !DENIAL.test(String(output?.value))
  }
}
