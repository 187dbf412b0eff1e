import type { ReasonCode } from '../protocol/reasons.js'
import type { Provider, RecheckRequest, ResolveRequest } from './provider.js'
import type { Failure, Reading } from './reader.js'

/** What one request to a provider may spend. */
export interface Work {
  signal: AbortSignal
  /** Counts a source towards its gate's limit. The result is the refusal, if it passes that or a source's limit. */
  admit(sourceBytes: number): Failure | undefined
  /** Marks the gate as over its limit, where the exact size is not known. */
  exceed(): void
  /** Makes room in memory. It returns a promise only when it has to wait, and throws `overloaded`. */
  hold(bytes: number): Promise<void> | undefined
  free(bytes: number): void
  /** Hands over a buffer that is no longer written to. It is emptied when the gate releases its readings. */
  own(bytes: Buffer): void
  /** The trace context, for requests that go out. */
  traceHeaders(): Record<string, string>
}

/** A provider of any type, as the reader sees it. A `Fault` fails the request with its reason. */
export interface Origin {
  /** One reading for each of the request's sources, in their order. */
  recheck(request: RecheckRequest, work: Work): Promise<Reading[]>
  /** The reply is validated by the caller. */
  resolve?: ((request: ResolveRequest, work: Work) => Promise<unknown>) | undefined
  requires?: Provider['requires']
  /** For `doctor`: what works, but may not protect as the operator expects. Each says how to mend it. */
  warnings?(signal: AbortSignal): Promise<string[]>
  close?(): Promise<unknown>
}

const CLOSE_TIMEOUT_MS = 7000

/** Never rejects, and does not wait for good. */
export async function closeOrigin(origin: Origin): Promise<void> {
  let timer: NodeJS.Timeout | undefined
  const timeout = new Promise((resolve) => {
    timer = setTimeout(resolve, CLOSE_TIMEOUT_MS)
  })
  await Promise.race([origin.close?.().catch(() => {}), timeout])
  clearTimeout(timer)
}

export interface Place {
  /** The provider's name in the configuration. */
  name: string
  /** Paths are relative to this folder. */
  baseDir: string
}

export const failure = (code: ReasonCode, detail: string): Failure => Object.freeze({ ok: false, code, detail })

/** Its message is stored and shown, so it never holds anything that a provider or a source said. */
export class Fault extends Error {
  override name = 'Fault'

  constructor(
    readonly code: ReasonCode,
    detail: string,
    /** For the operator alone: `doctor` prints it. */
    readonly fix?: string,
  ) {
    super(detail)
  }
}

/** Any other error may quote a source or a secret, so nothing of it is kept. */
export const asFault = (error: unknown): Fault =>
  error instanceof Fault ? error : new Fault('provider_unavailable', 'The provider failed.', 'See its own log.')

export const failureOf = ({ code, message }: Fault): Failure => failure(code, message)

export const invalid = (what: string) => new Fault('provider_invalid', `The provider's reply ${what}.`)

export const unavailable = (detail: string, fix?: string) => new Fault('provider_unavailable', detail, fix)

export const errorCode = (error: unknown): unknown =>
  typeof error === 'object' && error !== null && 'code' in error ? error.code : undefined

/** The reading for each status that a provider can give, without content. */
export const outcomes = {
  ok: Object.freeze({ ok: true }),
  forbidden: failure('source_forbidden', 'The actor may not read this source.'),
  missing: failure('source_missing', 'This source does not exist.'),
  unreadable: failure('source_unreadable', "This source exists, but can't be read."),
  unavailable: failure('provider_unavailable', "The provider can't reach this source now."),
} satisfies Record<string, Reading>

/** A source that is missing, from a provider that has checked the actor's right to that id all the same. */
export const missingButAllowed: Failure = Object.freeze({ ...outcomes.missing, isRightConfirmed: true })

export const sourceTooLarge = failure('limit_exceeded', 'This source is over the limit of 16 MiB.')
export const gateTooLarge = failure('limit_exceeded', 'The sources together are over the limit of 64 MiB.')
