// The gates inside a node. A middleware may call the model or a tool late, several times, or with another request.
import { InMemoryCache } from '@langchain/core/caches'
import * as langgraph from '@langchain/langgraph'
import type { AgentMiddleware, ModelRequest } from 'langchain'
import { currentStep } from '../../client/adapter.js'
import type { Consumer, DeniedError } from '../../client/index.js'
import { digest } from '../langgraph/digest.js'
import { denialIn } from '../langgraph/errors.js'
import { mergeLineage } from '../langgraph/lineage.js'
import { forItsAudience, isNodeStep, withChangeNote } from '../langgraph/rereading.js'
import { isRecord } from '../shared/values.js'
import { vendorStateIn } from '../shared/vendor-state.js'

type Wrapper<Request, Next, Inner, Result> = (
  request: Request,
  handler: (request: Next) => Promise<Inner> | Inner,
) => Promise<Result> | Result

/** Where a model, or a binding around it, keeps the options of its calls. */
function optionsOf(model: unknown): unknown[] {
  if (!isRecord(model)) return []
  const inner = [model.bound, model.steps, model._defaultConfig].flat().flatMap(optionsOf)
  return [model, model.kwargs, model.config, model.defaultOptions, model.modelKwargs, model.invocationKwargs, ...inner]
}

function refuseVendorHistory({ model, modelSettings, tools }: ModelRequest): void {
  const [name] = vendorStateIn([modelSettings, tools, ...optionsOf(model)])
  if (name === undefined) return
  throw new TypeError(
    `\`${name}\` makes the model read history that its vendor holds, which can't be traced. ` +
      'Leave it out, and give the agent a checkpointer.',
  )
}

const encoderOf = (cache: unknown): unknown => Reflect.get(Object(cache), 'keyEncoder')

const isExact = (cache: unknown) =>
  cache === true ||
  (Object.getPrototypeOf(cache) === InMemoryCache.prototype && encoderOf(cache) === encoderOf(new InMemoryCache()))

/** A cache knows a prompt by its text and its tool calls, and takes any two images or files for the same. */
const isInKey = (block: unknown) => !isRecord(block) || ['text', 'tool_call', 'tool_use'].includes(String(block.type))

/** An answer to the very same prompt is harmless. A semantic cache gives one that was made from other sources. */
function refuseInexactCache({ model, systemMessage, messages }: ModelRequest): void {
  const caches = optionsOf(model)
    .map((options) => isRecord(options) && options.cache)
    .filter((cache) => cache === true || (isRecord(cache) && 'lookup' in cache))
  if (caches.length === 0) return
  const blocks = [systemMessage, ...messages].flatMap((message): unknown => message?.content)
  if (caches.every(isExact) && blocks.every(isInKey)) return
  throw new TypeError(
    "The model's cache may answer with what another prompt produced, which can't be traced. " +
      'Give the model no cache, or an InMemoryCache and only text.',
  )
}

/** The innermost middleware: it makes each call of the model an attempt, and adds `lineage` to the state. */
function recheckMiddleware(): AgentMiddleware {
  // LangChain takes only Zod schemas here. This one takes any value, and gives an empty list by default.
  const anyList = langgraph.MessagesValue.valueSchema as never
  return {
    name: 'SourceRecheckMiddleware',
    stateSchema: new langgraph.StateSchema({ lineage: new langgraph.ReducedValue(anyList, { reducer: mergeLineage }) }),
    wrapModelCall(request, handler) {
      refuseVendorHistory(request)
      refuseInexactCache(request)
      const step = currentStep()
      const note = isNodeStep(step) ? step.note : undefined
      // A middleware may have trimmed or rewritten the messages.
      const isLost = note && !request.messages.some(({ content }) => content === note.content)
      const messages = isLost ? withChangeNote(request.messages, note) : request.messages
      const prompt = digest([request.systemMessage, messages])
      return step.call({ prompt: note ? [prompt, note.content] : prompt }, () => handler({ ...request, messages }))
    },
  }
}

/**
 * Asks the gate again before each further try, since the middleware inside may show the request to a model of its own.
 * A denial ends the node even if `wrapper` makes a message of it.
 */
function regated<Request, Next, Inner, Result>(
  wrapper: Wrapper<Request, Next, Inner, Result>,
  consumer: Consumer,
  gatesFirstTry: boolean,
): Wrapper<Request, Next, Inner, Result> {
  return async (request, handler) => {
    const step = currentStep()
    let tries = 0
    let denial: DeniedError | undefined
    async function tryOnce(next: Next) {
      if (denial && !denial.retryable) throw denial
      denial = undefined
      try {
        if (tries++ > 0 || gatesFirstTry) await (isNodeStep(step) ? step.regate(consumer) : step.gate([], { consumer }))
        return await handler(next)
      } catch (error) {
        denial ??= denialIn(error)
        throw error
      }
    }
    try {
      const result = await wrapper(request, tryOnce)
      if (!denial) return result
    } catch (error) {
      if (!denial) throw error
    }
    throw denial
  }
}

type ToolWrapper = NonNullable<AgentMiddleware['wrapToolCall']>

/** For the last middleware before the tools: it or another may have changed a call's recipients, or its tool. */
const withFinalAudience =
  (wrapper: ToolWrapper): ToolWrapper =>
  (request, handler) => {
    const step = currentStep()
    const nameOf = ({ tool, toolCall }: typeof request) => String(tool?.name ?? toolCall.name)
    return wrapper(request, async (next) =>
      forItsAudience(step, { ...next.toolCall, name: nameOf(next) }, () => handler(next)),
    )
  }

export function gatedMiddleware(list: readonly AgentMiddleware[]): AgentMiddleware[] {
  if (!Array.isArray(list)) throw new TypeError('`middleware` must be a list.')
  const nextToTools = list.findLast(({ wrapToolCall }) => wrapToolCall)
  const others = list.map((middleware: AgentMiddleware): AgentMiddleware => {
    const { wrapModelCall } = middleware
    const own = middleware.wrapToolCall?.bind(middleware)
    const isLast = middleware === nextToTools
    const wrapToolCall = own && isLast ? withFinalAudience(own) : own
    return Object.assign(Object.create(middleware), {
      wrapModelCall: wrapModelCall && regated(wrapModelCall.bind(middleware), 'prompt', false),
      wrapToolCall: wrapToolCall && regated(wrapToolCall, 'tool', isLast),
    })
  })
  return [...others, recheckMiddleware()]
}
