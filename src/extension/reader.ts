import type { ReasonCode } from '../protocol/reasons.js'
import type { Match, Ref, Source } from '../protocol/types.js'

/** All that a provider learns about who asks. */
export interface Asker {
  project: string
  actor: string
  run: string
}

export interface Wanted extends Source {
  /** False when only the right to read matters. */
  content: boolean
}

export interface Content {
  bytes: Buffer
  /** SHA-256 of `bytes`, computed by the gateway. */
  sourceHash: string
  /** SHA-256 of other bytes that the origin stores as `bytes` when they are written, as git does with CRLF. */
  writtenHash?: string
  revision: string
  /** The revision that 0.1.0 gave this content, where it differs. What was recorded under it still passes. */
  formerRevision?: string
  /** The provider sent text, so `bytes` is valid UTF-8. */
  isText: boolean
  mediaType?: string | undefined
}

/** `detail` is stored and shown: it holds nothing that a provider or a source said. */
export interface Failure {
  ok: false
  code: ReasonCode
  detail: string
  /** With `source_missing`: the actor could read the source if it existed. Many origins say "missing" for what they hide. */
  isRightConfirmed?: true
}

/** A successful reading has `content` exactly when it was wanted. */
export type Reading = { ok: true; content?: Content } | Failure

export interface Readings {
  /** One for each wanted source, in the same order. */
  readings: Reading[]
  /** Set when the sources together passed a gate's limit of bytes. Those left unread are `limit_exceeded`. */
  overLimit: boolean
  /** Gives the bytes back to the budget of bytes in flight. Large content is emptied: use none of it afterwards. */
  release(): void
}

export type SearchResult = { ok: true; candidates: Ref[]; references: Source[] } | Failure

/**
 * How the rules reach the providers. `read` and `search` never reject, and settle as soon as the signal aborts:
 * what is still unanswered then is `deadline_exceeded`.
 */
export interface SourceReader {
  /** `undefined` when that provider is not configured for that project. */
  settings(project: string, provider: string): { match: Match; writable: boolean } | undefined
  /** `wanted` holds each source once. */
  read(asker: Asker, wanted: Wanted[], signal: AbortSignal): Promise<Readings>
  search(
    asker: Asker,
    query: { provider: string; goal: string; limit: number },
    signal: AbortSignal,
  ): Promise<SearchResult>
  close(): Promise<void>
}
