// The hooks that get a tool call before its tool runs. They may act on it, or show it to another model.
import type { ToolCallRepairFunction, ToolSet } from 'ai'
import { inStep } from '../../client/adapter.js'
import { isDenied, type OpenStep } from '../../client/index.js'
import { type CallContext, type CallOrigin, callerOf, handed, usesOfCall } from './caller.js'
import { withFinished } from './finished.js'
import { formsOf, validInput } from './forms.js'
import { ERROR_RESULT } from './parts.js'
import { type Session, unwrap, wrapping } from './session.js'
import { newStamper } from './stamp.js'
import { repairStepName, toolStepName } from './tool-steps.js'

/** In a stream these hooks run while the answer's step is still open. */
const usesOfHook = (session: Session, context: CallContext, caller: CallOrigin) =>
  usesOfCall(
    session,
    context,
    caller,
    caller.handles.map(({ step }) => ({ stepId: step, unfinished: true as const })),
  )

/** `contextOf` tells from the hook's last argument which call it is for. */
export function gateHook<Args extends unknown[], Result>(
  session: Session,
  hook: (...args: Args) => Result,
  contextOf = (last: unknown) => last as CallContext,
) {
  return wrapping(session, hook, async (...args: Args): Promise<Awaited<Result>> => {
    const context = contextOf(args.at(-1))
    const caller = callerOf(session, context)
    try {
      await session.run.gate((await usesOfHook(session, context, caller)).uses, {
        consumer: 'tool',
        audience: session.audience,
      })
    } catch (error) {
      throw withFinished(error, caller.finished)
    }
    return await hook(...(args.with(-1, handed(session, args.at(-1) as object)) as Args))
  })
}

type Policy = (...args: unknown[]) => unknown

/** One policy for all tools, or a status or a policy for each. */
export type ToolApproval = Policy | Record<string, unknown>

function contextOfPolicy(options: unknown): CallContext {
  const { toolCall, messages } = options as CallContext & { toolCall: { toolCallId: string } }
  return { toolCallId: toolCall.toolCallId, messages }
}

export function gateApproval(session: Session, approval: ToolApproval): ToolApproval {
  if (typeof approval === 'function') return gateHook(session, unwrap(session, approval), contextOfPolicy)
  const gate = (each: unknown) =>
    typeof each === 'function' ? gateHook(session, unwrap(session, each as Policy)) : each
  return Object.fromEntries(Object.entries(approval).map(([name, each]) => [name, gate(each)]))
}

type Repair = ToolCallRepairFunction<ToolSet>

/** A repaired call is the output of a step of its own. If the repair fails, the model is shown why, as an error. */
export function gateRepair(session: Session, repair: Repair): Repair {
  return wrapping<Repair>(session, repair, async (options) => {
    const { toolCallId, toolName } = options.toolCall
    const context = { toolCallId, messages: options.messages }
    const caller = callerOf(session, context)
    const call = { toolCallId, toolName, caller: caller.step }
    const toolbox = { ...session, tools: options.tools }
    let step: OpenStep | undefined
    try {
      const { uses, digest } = await usesOfHook(session, context, caller)
      step = await session.run.start(repairStepName(call), { uses, audience: session.audience })
      // A hook may have summed up the history in the instructions.
      const withheld = session.onChange === 'reread' && { system: undefined, instructions: undefined }
      const repaired = await inStep(step, () => repair({ ...handed(session, options), ...withheld }))
      if (!repaired || !(await validInput(repaired, toolbox))) {
        await step.finish(ERROR_RESULT)
        return repaired
      }
      const { handle, stamp } = await newStamper(step.id, digest)
      await step.finish(handle.value)
      session.callers.set(repaired.toolCallId, { handle, finished: caller.finished, toolUses: caller.toolUses })
      const providerMetadata = await stamp(await formsOf(repaired, toolbox), repaired.providerMetadata)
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
