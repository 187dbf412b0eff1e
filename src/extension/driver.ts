import type { ReasonCode } from '../protocol/reasons.js'
import type { Provider, RecheckRequest, ResolveRequest } from './provider.js'
import type { Content, Digests, Failure, Version } from './reader.js'
import type { Described } from './reading/digest.js'
import type { DriverContext } from './reading/session.js'

export type { DriverContext }

/**
 * What a driver found for one source. If the content was asked for, `digestSource` makes it: with the `digests` and the
 * `size` in bytes, and with the `body` only if the source is to be handed out.
 */
export type Outcome = (Found | Failure) & {
  /** The ids that redirects led through. `access` is asked about each. */
  redirects?: string[]
}

export interface Found {
  ok: true
  digests?: Digests
  size?: number
  body?: Omit<Content, keyof Version>
  /** With a `body` that is for a rendition. */
  described?: Described
  /** In place of a `body` that a rendition has taken: what the source's outcome will be. */
  rendering?: Promise<Outcome>
}

/** A provider of any type, as the reader sees it. A `ProviderError` fails the whole request with its reason. */
export interface ProviderDriver {
  /** One outcome for each of the request's sources, in their order. */
  recheck(request: RecheckRequest, context: DriverContext): Promise<Outcome[]>
  /** The reply is validated by the caller. */
  resolve?: ((request: ResolveRequest, context: DriverContext) => Promise<unknown>) | undefined
  /**
   * Whether `id` is the one spelling of its source. With `access` any other is refused, and never reaches `recheck`.
   * Default: any id that an origin could not resolve to another folder.
   */
  isCanonical?(id: string): boolean
  /**
   * For an origin that gets one request for each source: how many of a batch to read at once. `recheck` is then given
   * one source at a time, so that a pause and `maxConcurrent` hold for each.
   */
  sourcesAtOnce?: number
  /** `recheck` runs even if `access` has refused every source, since it would still tell that the origin is gone. */
  takesEmptyBatch?: boolean
  requires?: Provider['requires']
  /** For `doctor`: what works, but may not protect as the operator expects. Each says how to mend it. */
  warnings?(signal: AbortSignal): Promise<string[]>
  close?(): Promise<unknown>
}

const CLOSE_TIMEOUT_MS = 7000

/** Never rejects, and gives up on a driver that does not close. */
export async function closeDriver(driver: ProviderDriver): Promise<void> {
  let timer: NodeJS.Timeout | undefined
  const timeout = new Promise((resolve) => {
    timer = setTimeout(resolve, CLOSE_TIMEOUT_MS)
  })
  await Promise.race([driver.close?.().catch(() => {}), timeout])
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
export class ProviderError extends Error {
  override name = 'ProviderError'

  constructor(
    readonly code: ReasonCode,
    detail: string,
    /** For the operator alone: `doctor` prints it. */
    readonly fix?: string,
    /** Set by `throttled`. */
    readonly retryAfterMs?: number,
  ) {
    super(detail)
  }
}

/** Any other error may quote a source or a secret, so nothing of it is kept. */
export const asProviderError = (error: unknown): ProviderError =>
  error instanceof ProviderError
    ? error
    : new ProviderError('provider_unavailable', 'The provider failed.', 'See its own log.')

export const failureOf = ({ code, message, retryAfterMs }: ProviderError): Failure =>
  retryAfterMs ? { ...failure(code, message), retryAfterMs } : failure(code, message)

export const invalid = (what: string) => new ProviderError('provider_invalid', `The provider's reply ${what}.`)

export const unavailable = (detail: string, fix?: string) => new ProviderError('provider_unavailable', detail, fix)

export const errorCode = (error: unknown): unknown =>
  typeof error === 'object' && error !== null && 'code' in error ? error.code : undefined

/** The outcome for each status that a provider can give, without content. */
export const outcomes = {
  ok: Object.freeze({ ok: true }),
  forbidden: failure('source_forbidden', 'The actor may not read this source.'),
  missing: failure('source_missing', 'This source does not exist.'),
  unreadable: failure('source_unreadable', "This source exists, but can't be read."),
  unavailable: failure('provider_unavailable', "The provider can't reach this source now."),
} satisfies Record<string, Outcome>

export const isRefusal = (outcome: Outcome | undefined): boolean =>
  outcome?.ok === false && outcome.code === 'source_forbidden'

/** A source that is missing, from a provider that has checked the actor's right to that id all the same. */
export const missingButAllowed: Failure = Object.freeze({ ...outcomes.missing, isRightConfirmed: true })

export const sourceTooLarge = failure('limit_exceeded', 'This source is over the limit of 16 MiB.')
export const gateTooLarge = failure('limit_exceeded', 'The sources together are over the limit of 64 MiB.')
