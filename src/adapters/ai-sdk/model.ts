// Each model call is a step with one attempt.
import type { LanguageModel, LanguageModelMiddleware } from 'ai'
import * as ai from 'ai'
import { inStep } from '../../client/adapter.js'
import type { OpenStep } from '../../client/index.js'
import { admit, MODEL } from './admission.js'
import { Answer, type ModelCall } from './answer.js'
import { withFinished } from './finished.js'
import { usesOfHeldHistory } from './hook-history.js'
import { refuseAddedTools, refuseVendorHistory } from './refusals.js'
import { isGatedAlready, type RoundStart, type Session, unwrap, wrapping } from './session.js'
import { newStamper, withoutStamp } from './stamp.js'
import { throwToolDenial } from './tools.js'
import { supportedSpecifications } from './version.js'

type Params = ModelCall['params']
type Provider = Parameters<typeof ai.wrapProvider>[0]['provider']

const withoutStamps = (prompt: Params['prompt']): Params['prompt'] =>
  prompt.map((message) =>
    message.role === 'system' ? message : Object.assign({ ...message }, { content: message.content.map(withoutStamp) }),
  )

function refuseUntraceable({ vendorHistory }: Session, request: unknown): void {
  if (!vendorHistory) refuseVendorHistory(request)
}

/** Passes the gate and runs `send` within the step, so that what a middleware reads is lineage too. */
async function call<T>(
  session: Session,
  round: RoundStart,
  { params, model }: ModelCall,
  send: (answer: Answer, params: Params) => Promise<T>,
): Promise<T> {
  let step: OpenStep | undefined
  try {
    refuseAddedTools(params.tools ?? [], [...Object.keys(session.tools), ...(session.inputs ?? [])])
    refuseUntraceable(session, params)
    throwToolDenial(session, params.prompt)
    const admitted = await admit(session, params, [...session.uses, ...round.uses, ...(await usesOfHeldHistory())])
    step = admitted.step
    session.subjects.set(step, MODEL)
    const stamper = await newStamper(step.id, admitted.digest)
    const prompt = withoutStamps(admitted.prompt)
    const answer = new Answer(session, round, admitted, await step.attempt({ prompt, model: model.modelId }), stamper)
    return await inStep(step, () => send(answer, { ...params, prompt }))
  } catch (error) {
    await step?.fail()
    throw withFinished(error, round.finished)
  }
}

/** For a gated model that the user wrapped in a middleware, and that has been gated again from outside. */
function passThrough<T>(session: Session, { params }: ModelCall, send: () => T): T {
  refuseUntraceable(session, params)
  return send()
}

/**
 * A stream's consumer runs in the context of whoever enqueues. Relayed from out here, the hooks of a tool call are not
 * taken for a part of the model's step, which holds the outdated messages.
 */
function relayed<Chunk>(stream: ReadableStream<Chunk>): ReadableStream<Chunk> {
  const reader = stream.getReader()
  return new ReadableStream({
    async pull(controller) {
      const { done, value } = await reader.read()
      if (done) controller.close()
      else controller.enqueue(value)
    },
    cancel: (reason) => reader.cancel(reason),
  })
}

const middlewareOf = (session: Session, round: RoundStart): LanguageModelMiddleware => ({
  specificationVersion: 'v3',

  async wrapGenerate(request) {
    if (isGatedAlready(session, MODEL)) return passThrough(session, request, request.doGenerate)
    return call(session, round, request, async (answer, params) => {
      const result = await request.model.doGenerate(params)
      refuseUntraceable(session, result.request?.body)
      const content = await Promise.all(result.content.map((part) => answer.stamped(part)))
      await answer.finish()
      return { ...result, content }
    })
  },

  async wrapStream(request) {
    if (isGatedAlready(session, MODEL)) return passThrough(session, request, request.doStream)
    const answered = await call(session, round, request, async (answer, params) => {
      const result = await request.model.doStream(params)
      try {
        refuseUntraceable(session, result.request?.body)
      } catch (error) {
        await result.stream.cancel()
        throw error
      }
      return { ...result, stream: answer.stampedStream(result.stream, params.abortSignal) }
    })
    return session.onChange === 'reread' ? { ...answered, stream: relayed(answered.stream) } : answered
  },
})

function withMiddleware(model: Exclude<LanguageModel, string>, middleware: LanguageModelMiddleware) {
  if (model.specificationVersion !== 'v2') return ai.wrapLanguageModel({ model, middleware })
  // In AI SDK 6 only wrapProvider converts a model of specification v2.
  const provider = { languageModel: () => model } as unknown as Provider
  return ai.wrapProvider({ provider, languageModelMiddleware: middleware }).languageModel(model.modelId)
}

export function gateModel(session: Session, given: LanguageModel, round: RoundStart): LanguageModel {
  const original = unwrap(session, given)
  const model =
    typeof original === 'string' ? (globalThis.AI_SDK_DEFAULT_PROVIDER ?? ai.gateway).languageModel(original) : original
  const specifications = supportedSpecifications()
  if (!specifications.includes(model?.specificationVersion) || !(model.doGenerate ?? model.doStream)) {
    throw new TypeError(`\`model\` must be a language model of specification ${specifications.join(' or ')}.`)
  }
  return wrapping(session, original, withMiddleware(model, middlewareOf(session, round)))
}
