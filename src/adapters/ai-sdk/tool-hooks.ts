// The hooks that get a tool call before its tool runs. They may act on it, or show it to another model.
import type { ToolCallRepairFunction, ToolSet } from 'ai'
import { isDenied, type OpenStep } from '../../client/index.js'
import { inStep } from '../shared/current-step.js'
import { type CallContext, callerOf, usesOfCall } from './caller.js'
import { withFinished } from './finished.js'
import { formsOf, validInput } from './forms.js'
import { ERROR_RESULT } from './parts.js'
import { type Session, wrapping } from './session.js'
import { newStamper } from './stamp.js'
import { repairStepName, toolStepName } from './tool-steps.js'

/** In a stream these hooks run while the answer's step is still open. */
const usesOfHook = (session: Session, context: CallContext, { handles }: ReturnType<typeof callerOf>) =>
  usesOfCall(
    session,
    context,
    handles.map(({ step }) => ({ stepId: step, unfinished: true as const })),
  )

/** For `needsApproval` and `onInputAvailable`, whose last argument tells which call they are for. */
export function gateHook<Args extends unknown[], Result>(session: Session, hook: (...args: Args) => Result) {
  return wrapping(session, hook, async (...args: Args): Promise<Awaited<Result>> => {
    const context = args.at(-1) as CallContext
    const caller = callerOf(session, context)
    try {
      await session.run.gate((await usesOfHook(session, context, caller)).uses, { consumer: 'tool' })
    } catch (error) {
      throw withFinished(error, caller.finished)
    }
    return await hook(...args)
  })
}

type Repair = ToolCallRepairFunction<ToolSet>

/** A repaired call is the output of a step of its own. If the repair fails, the model is shown why, as an error. */
export function gateRepair(session: Session, repair: Repair): Repair {
  return wrapping<Repair>(session, repair, async (options) => {
    const { toolCallId, toolName } = options.toolCall
    const context = { toolCallId, messages: options.messages }
    const caller = callerOf(session, context)
    const call = { toolCallId, toolName, caller: caller.step }
    let step: OpenStep | undefined
    try {
      const { uses, digest } = await usesOfHook(session, context, caller)
      step = await session.run.start(repairStepName(call), { uses })
      const repaired = await inStep(step, () => repair(options))
      if (!repaired || !(await validInput(repaired, options.tools[repaired.toolName]))) {
        await step.finish(ERROR_RESULT)
        return repaired
      }
      const { handle, stamp } = await newStamper(step.id, digest)
      await step.finish(handle.value)
      session.callers.set(repaired.toolCallId, { handle, finished: caller.finished })
      const providerMetadata = await stamp(await formsOf(repaired, options.tools), repaired.providerMetadata)
      return { ...repaired, providerMetadata }
    } catch (error) {
      if (isDenied(error)) session.denials.set(toolStepName(call), error)
      else await step?.finish(ERROR_RESULT)
      throw error
    } finally {
      await step?.fail()
    }
  })
}
