import {
  gateway,
  type LanguageModel,
  type PrepareStepFunction,
  type StopCondition,
  stepCountIs,
  type streamText,
  type ToolSet,
  wrapLanguageModel,
} from 'ai'
import { isDenied, type Run } from '../../client/index.js'
import { middlewareOf } from './model.js'
import { type GateOptions, RecentMap, type Session } from './session.js'
import { gateTools } from './tools.js'

interface Settings {
  model: LanguageModel
  tools?: ToolSet
  stopWhen?: StopCondition<ToolSet> | StopCondition<ToolSet>[]
  prepareStep?: PrepareStepFunction
  experimental_prepareStep?: PrepareStepFunction
}

/** Types the messages and callbacks that are written inline, as the SDK would. */
type Inline<Tools extends ToolSet> = Pick<
  Parameters<typeof streamText<Tools>>[0],
  | 'messages'
  | 'tools'
  | 'toolChoice'
  | 'activeTools'
  | 'stopWhen'
  | 'prepareStep'
  | 'onChunk'
  | 'onError'
  | 'onAbort'
  | 'onStepFinish'
  | 'onFinish'
>

function gateModel(session: Session, given: LanguageModel): LanguageModel {
  const model = typeof given === 'string' ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? gateway).languageModel(given) : given
  if (model?.specificationVersion !== 'v3') throw new TypeError('`model` must be a language model for AI SDK 6.')
  return wrapLanguageModel({ model, middleware: middlewareOf(session) })
}

/** After a tool's denial the loop must go on to the next model call, which throws that denial before it sends. */
const unlessDenied =
  (condition: StopCondition<ToolSet>): StopCondition<ToolSet> =>
  (state) =>
    !state.steps.at(-1)?.content.some((part) => part.type === 'tool-error' && isDenied(part.error)) && condition(state)

/** The settings of `generateText`, `streamText` or an agent, with a gate before each model call and each tool. */
export function gated<Given extends { model: object | string }, Tools extends ToolSet = ToolSet>(
  run: Run,
  given: Given & Inline<Tools>,
  options: GateOptions = {},
): NoInfer<Given> {
  if (typeof run?.start !== 'function') throw new TypeError('Call it as gated(run, settings). Did you forget an await?')
  const settings = given as Settings
  const { model, tools, prepareStep = settings.experimental_prepareStep } = settings
  const session: Session = { ...options, run, tools: tools ?? {}, callers: new RecentMap(), denials: new RecentMap() }
  const changes: Settings = { model: gateModel(session, model) }
  if (tools) changes.tools = gateTools(session)
  // An agent, which has no prompt yet, has another default.
  const stopWhen = settings.stopWhen ?? ('prompt' in given || 'messages' in given ? stepCountIs(1) : undefined)
  if (stopWhen) changes.stopWhen = [stopWhen].flat().map(unlessDenied)
  if (prepareStep) {
    changes.prepareStep = async (state) => {
      const prepared = await prepareStep({ ...state, model })
      return prepared?.model ? { ...prepared, model: gateModel(session, prepared.model) } : prepared
    }
  }
  return { ...given, ...changes }
}
