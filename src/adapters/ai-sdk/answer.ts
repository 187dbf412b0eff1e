import type { LanguageModelMiddleware, ProviderMetadata } from 'ai'
import type { OpenAttempt, OpenStep } from '../../client/index.js'
import { withFinished } from './finished.js'
import { formsOf } from './forms.js'
import type { Part } from './parts.js'
import type { RoundStart, Session } from './session.js'
import type { Stamper } from './stamp.js'

export type ModelCall = Parameters<NonNullable<LanguageModelMiddleware['wrapStream']>>[0]
type Stream = Awaited<ReturnType<ModelCall['doStream']>>['stream']
type Chunk = Stream extends ReadableStream<infer Each> ? Each : never
type Emitted = Part & { providerMetadata?: ProviderMetadata }

const STORED_TYPES = ['reasoning', 'file', 'reasoning-file', 'custom', 'tool-call', 'tool-result']

/** A part with no text counts if its metadata may hold reasoning in encrypted form. */
const entersHistory = ({ type, text, providerMetadata }: Emitted) =>
  type === 'text' ? text !== '' || !!providerMetadata : STORED_TYPES.includes(type)

/** One answer of the model, as it is collected. */
export class Answer {
  private readonly calls = new Map<string | undefined, Part>()

  constructor(
    private readonly session: Session,
    private readonly round: RoundStart,
    private readonly admitted: { step: OpenStep; hasNote: boolean },
    private readonly attempt: OpenAttempt,
    private readonly stamper: Stamper,
  ) {}

  async stamped<P extends Emitted>(part: P): Promise<P> {
    if (!entersHistory(part)) return part
    const { callers } = this.session
    if (part.type === 'tool-call') {
      this.calls.set(part.toolCallId, part)
      const { finished, toolUses } = this.round
      callers.set(String(part.toolCallId), { handle: this.stamper.handle, finished, toolUses })
      // In a stream the call's hooks run before the answer ends, and pass only once its step has caught up.
      if (this.admitted.hasNote) await this.attempt.settle('responded')
    }
    const forms = await formsOf(part, this.session, this.calls.get(part.toolCallId))
    return { ...part, providerMetadata: await this.stamper.stamp(forms, part.providerMetadata) }
  }

  async finish(): Promise<void> {
    await this.attempt.settle('responded')
    await this.admitted.step.finish(this.stamper.handle.value)
  }

  stampedStream(stream: Stream, signal: AbortSignal | undefined): Stream {
    const { readable, writable } = this.stamping()
    // However the stream ends, a step that has not finished by then has failed.
    const fail = () => this.admitted.step.fail()
    stream.pipeTo(writable, { signal }).then(fail, fail)
    return readable
  }

  /** Stamps each part as it ends. The step finishes before the SDK sees `finish`, at which it runs the tools. */
  private stamping(): TransformStream<Chunk, Chunk> {
    const blocks = new Map<string, Block>()
    let hasFailed = false
    return new TransformStream({
      transform: async (chunk, controller) => {
        const [, type, phase] = /^(text|reasoning)-(start|delta|end)$/.exec(chunk.type) ?? []
        if (type && 'id' in chunk) {
          const key = `${type} ${chunk.id}`
          const block = extended(blocks.get(key) ?? { type, id: String(chunk.id), text: '' }, chunk)
          if (phase === 'end') blocks.delete(key)
          else blocks.set(key, block)
          return controller.enqueue(phase === 'end' ? { ...chunk, ...(await this.endOf(block)) } : chunk)
        }
        hasFailed ||= chunk.type === 'error'
        if (chunk.type !== 'finish') return controller.enqueue(await this.stamped(chunk))
        for (const unended of blocks.values()) controller.enqueue(await this.endOf(unended))
        try {
          await (hasFailed ? this.admitted.step.fail() : this.finish())
          controller.enqueue(chunk)
        } catch (error) {
          controller.enqueue({ type: 'error', error: withFinished(error, this.round.finished) })
          controller.enqueue({ ...chunk, finishReason: { unified: 'error', raw: undefined } })
        }
      },
    })
  }

  private async endOf(block: Block): Promise<Chunk> {
    const { providerMetadata } = await this.stamped(block)
    return { type: block.type === 'text' ? 'text-end' : 'reasoning-end', id: block.id, providerMetadata }
  }
}

/** Text or reasoning, as far as it has been streamed. */
interface Block extends Emitted {
  id: string
  text: string
}

/** The SDK keeps a block's latest metadata only, so the stamp must be added to that. */
const extended = (block: Block, chunk: Chunk): Block => ({
  ...block,
  text: 'delta' in chunk && chunk.type.endsWith('-delta') ? block.text + chunk.delta : block.text,
  providerMetadata: ('providerMetadata' in chunk && chunk.providerMetadata) || block.providerMetadata,
})
