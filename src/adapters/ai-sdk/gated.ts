import type {
  LanguageModel,
  PrepareStepFunction,
  StopCondition,
  streamText,
  ToolCallRepairFunction,
  ToolLoopAgentSettings,
  ToolSet,
} from 'ai'
import QuickLRU from 'quick-lru'
import { assertRereadOptions, audienceOf } from '../../client/adapter.js'
import { isDenied, type Run } from '../../client/index.js'
import { assertToolAudience } from '../shared/tool-audience.js'
import { usesOfSummaries } from './history.js'
import { gateModel } from './model.js'
import { gateRounds, messagesOf, type OnStart, type Prompt, runHook } from './prepare.js'
import { refuseUngatedSettings } from './refusals.js'
import { type Gate, type GateOptions, type Session, unwrap } from './session.js'
import { gateApproval, gateRepair, type ToolApproval } from './tool-hooks.js'
import { gateTools } from './tools.js'
import { supportedSpecifications } from './version.js'

interface Settings extends Prompt {
  model: LanguageModel
  tools?: ToolSet
  stopWhen?: StopCondition<ToolSet> | StopCondition<ToolSet>[]
  prepareCall?: (call: Settings) => PromiseLike<Settings | undefined> | Settings | undefined
  prepareStep?: PrepareStepFunction
  experimental_prepareStep?: PrepareStepFunction
  experimental_onStart?: OnStart
  repairToolCall?: ToolCallRepairFunction<ToolSet>
  experimental_repairToolCall?: ToolCallRepairFunction<ToolSet>
  experimental_refineToolInput?: Session['refinements']
  toolApproval?: ToolApproval
}

/** `Pick`, for keys that only some versions of the SDK have. */
type PickKnown<From, Keys> = Pick<From, Extract<keyof From, Keys>>

/** Types the messages and callbacks that are written inline, as the SDK would. */
type Inline<Tools extends ToolSet, CallOptions> = Pick<
  ToolLoopAgentSettings<CallOptions, Tools>,
  'callOptionsSchema' | 'prepareCall'
> &
  PickKnown<
    Parameters<typeof streamText<Tools>>[0],
    | 'messages'
    | 'tools'
    | 'toolChoice'
    | 'activeTools'
    | 'stopWhen'
    | 'prepareStep'
    | 'reasoning'
    | `on${string}`
    | 'toolApproval'
    | 'repairToolCall'
  >

const afterOneRound: StopCondition<ToolSet> = ({ steps }) => steps.length === 1

/** After a tool's denial the loop must go on to the next model call, which throws that denial before it sends. */
const unlessDenied =
  (condition: StopCondition<ToolSet>): StopCondition<ToolSet> =>
  (state) =>
    !state.steps.at(-1)?.content.some((part) => part.type === 'tool-error' && isDenied(part.error)) && condition(state)

/** The settings may hold wrappers of this gate already. Those are replaced, and not wrapped again. */
function gateSettings(gate: Gate, settings: Settings): Settings {
  refuseUngatedSettings(settings)
  const { model, tools, prepareStep = settings.experimental_prepareStep } = settings
  const session: Session = {
    ...gate,
    tools: tools ?? {},
    refinements: settings.experimental_refineToolInput ?? {},
    callers: new QuickLRU({ maxSize: 10_000 }),
    denials: new QuickLRU({ maxSize: 10_000 }),
    siblings: new QuickLRU({ maxSize: 10_000 }),
  }
  const rounds = gateRounds(session, unwrap(gate, prepareStep), unwrap(gate, settings.experimental_onStart))
  // For generateObject and streamObject, which have no rounds.
  const onlyRound = { uses: usesOfSummaries(gate.run, messagesOf(settings) ?? []), toolUses: [], finished: [] }
  const changes: Settings = { model: gateModel(session, model, onlyRound), ...rounds }
  if (tools) changes.tools = gateTools(session)
  // An agent, which has no prompt yet, has another default.
  const stopWhen = settings.stopWhen ?? ('prompt' in settings || 'messages' in settings ? afterOneRound : undefined)
  if (stopWhen) changes.stopWhen = [stopWhen].flat().map(unlessDenied)
  if (settings.toolApproval) changes.toolApproval = gateApproval(session, settings.toolApproval)
  for (const name of ['repairToolCall', 'experimental_repairToolCall'] as const) {
    const repair = unwrap(gate, settings[name])
    if (repair) changes[name] = gateRepair(session, repair)
  }
  return { ...settings, ...changes }
}

/** An agent's call has its final settings only after `prepareCall`, so they are gated there. */
async function gateAgentCall(gate: Gate, prepareCall: Settings['prepareCall'], call: Settings): Promise<Settings> {
  if (!prepareCall) return gateSettings(gate, call)
  const { result, uses, toolUses } = await runHook(gate, 'prepareCall', call, () => prepareCall(call))
  return gateSettings(
    { ...gate, uses: [...gate.uses, ...uses], toolUses: [...gate.toolUses, ...toolUses] },
    result ?? call,
  )
}

/** The settings of `generateText`, `streamText` or an agent, with a gate before each model call and each tool. */
export function gated<Given extends { model: object | string }, Tools extends ToolSet = ToolSet, CallOptions = never>(
  run: Run,
  given: Given & Inline<Tools, CallOptions>,
  options: GateOptions = {},
): NoInfer<Given> {
  supportedSpecifications()
  if (typeof run?.start !== 'function') throw new TypeError('Call it as gated(run, settings). Did you forget an await?')
  const settings = given as Settings
  assertRereadOptions(options)
  audienceOf(options.audience)
  const running = Object.entries(settings.tools ?? {}).flatMap(([name, { execute }]) => (execute ? name : []))
  // `prepareCall` may bring other tools for each call.
  assertToolAudience(options.toolAudience, settings.prepareCall ? undefined : running)
  const { uses = [] } = options
  const gate: Gate = { ...options, run, uses, toolUses: uses, originals: new WeakMap(), subjects: new WeakMap() }
  const prepareCall = (call: Settings) => gateAgentCall(gate, settings.prepareCall, call)
  return { ...given, ...gateSettings(gate, settings), prepareCall }
}
