// The middleware: each model call is a step with one attempt.
import type { LanguageModelMiddleware, ProviderMetadata } from 'ai'
import type { OpenAttempt, OpenStep } from '../../client/index.js'
import { isError, partsOf, toolStepName, traceHistory } from './history.js'
import type { Session } from './session.js'
import { answerDigest, outputOf, type Part, stamped, stampOf } from './stamp.js'

type Call = Parameters<NonNullable<LanguageModelMiddleware['wrapStream']>>[0]
type Prompt = Call['params']['prompt']
type Chunk = Awaited<ReturnType<Call['doStream']>>['stream'] extends ReadableStream<infer Each> ? Each : never

/** One answer of the model, as it is collected. */
class Answer {
  private readonly digests = new Set<string>()
  private readonly callIds: string[] = []

  constructor(
    private readonly session: Session,
    readonly step: OpenStep,
    private readonly attempt: OpenAttempt,
    historyDigest: string,
  ) {
    this.digests.add(historyDigest)
  }

  async add(part: Part): Promise<void> {
    this.digests.add(await answerDigest(part, this.session.tools))
    if (part.type === 'tool-call') this.callIds.push(String(part.toolCallId))
  }

  stamp(metadata: ProviderMetadata | undefined): ProviderMetadata {
    return stamped(metadata, this.step.id, this.digests)
  }

  async finish(): Promise<void> {
    await this.attempt.settle('responded')
    const handle = await this.step.finish(outputOf(this.digests))
    for (const id of this.callIds) this.session.callers.set(id, handle)
  }
}

const entersHistory = (part: Part) =>
  ['text', 'reasoning', 'file', 'tool-call', 'tool-result'].includes(part.type) && part.text !== ''

function throwToolDenial({ denials }: Session, prompt: Prompt): void {
  const callers = new Map<string | undefined, string | undefined>()
  for (const part of prompt.flatMap(partsOf)) {
    if (part.type === 'tool-call') callers.set(part.toolCallId, stampOf(part)?.step)
    const denial = isError(part.output) && denials.get(toolStepName(part, callers.get(part.toolCallId)))
    if (denial) throw denial
  }
}

function withoutStamps(prompt: Prompt): Prompt {
  const strip = <P extends Part>(part: P): P => {
    if (!stampOf(part)) return part
    const { sourceRecheck: _, ...rest } = part.providerOptions ?? {}
    return { ...part, providerOptions: Object.keys(rest).length > 0 ? rest : undefined }
  }
  return prompt.map((message) =>
    message.role === 'system' ? message : Object.assign({ ...message }, { content: message.content.map(strip) }),
  )
}

/** Passes the gate and runs `send`. If that throws, the step has failed. */
async function call<T>(
  session: Session,
  { params, model }: Call,
  send: (answer: Answer, prompt: Prompt) => Promise<T>,
) {
  const { run } = session
  throwToolDenial(session, params.prompt)
  const history = await traceHistory(run, params.prompt, session)
  const uses = [...(session.uses ?? []), ...history.uses]
  const step = await run.start('model', { uses, signal: params.abortSignal })
  try {
    const prompt = withoutStamps(params.prompt)
    const attempt = await step.attempt({ prompt, model: model.modelId })
    return await send(new Answer(session, step, attempt, history.digest), prompt)
  } catch (error) {
    await step.fail()
    throw error
  }
}

/** Stamps each part as it ends. The step finishes before the SDK sees `finish`, at which it runs the tools. */
function stamping(answer: Answer): TransformStream<Chunk, Chunk> {
  const blocks = new Map<string, { text: string; metadata?: ProviderMetadata }>()
  let hasFailed = false
  return new TransformStream({
    async transform(chunk, controller) {
      const [, type, phase] = /^(text|reasoning)-(start|delta|end)$/.exec(chunk.type) ?? []
      if (type && 'id' in chunk) {
        const key = `${type} ${chunk.id}`
        const block = blocks.get(key) ?? { text: '' }
        blocks.set(key, block)
        if ('delta' in chunk) block.text += chunk.delta
        // The SDK keeps a block's latest metadata only, so the stamp must not displace the provider's.
        if ('providerMetadata' in chunk) block.metadata = chunk.providerMetadata ?? block.metadata
        if (phase !== 'end') return controller.enqueue(chunk)
        blocks.delete(key)
        if (block.text === '') return controller.enqueue(chunk)
        await answer.add({ type, text: block.text })
        return controller.enqueue(Object.assign({ ...chunk }, { providerMetadata: answer.stamp(block.metadata) }))
      }
      if (chunk.type === 'file' || chunk.type === 'tool-call' || chunk.type === 'tool-result') {
        await answer.add(chunk)
        return controller.enqueue({ ...chunk, providerMetadata: answer.stamp(chunk.providerMetadata) })
      }
      hasFailed ||= chunk.type === 'error'
      if (chunk.type === 'finish') await (hasFailed ? answer.step.fail() : answer.finish())
      controller.enqueue(chunk)
    },
  })
}

export const middlewareOf = (session: Session): LanguageModelMiddleware => ({
  specificationVersion: 'v3',

  wrapGenerate: (request) =>
    call(session, request, async (answer, prompt) => {
      const result = await request.model.doGenerate({ ...request.params, prompt })
      for (const part of result.content) if (entersHistory(part)) await answer.add(part)
      await answer.finish()
      const content = result.content.map((part) =>
        entersHistory(part) ? { ...part, providerMetadata: answer.stamp(part.providerMetadata) } : part,
      )
      return { ...result, content }
    }),

  wrapStream: (request) =>
    call(session, request, async (answer, prompt) => {
      const result = await request.model.doStream({ ...request.params, prompt })
      const { readable, writable } = stamping(answer)
      // However the stream ends, a step that has not finished by then has failed.
      const fail = () => answer.step.fail()
      result.stream.pipeTo(writable, { signal: request.params.abortSignal }).then(fail, fail)
      return { ...result, stream: readable }
    }),
})
