import type { ReasonCode } from '../protocol/reasons.js'
import type { Match, Range, Ref, Source } from '../protocol/types.js'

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

/** With a `passage`, and in any other version than `sourceHash`, the range moves along with that passage. */
export interface Part extends Range {
  passage?: string | undefined
  sourceHash?: string | undefined
}

/** What a gate needs to know of a source. */
export interface Probe extends Wanted {
  /** The ranges to hash besides the whole. Each is listed once. */
  parts: readonly Part[]
}

export interface Version {
  /** SHA-256 of the source's bytes, computed by the gateway. */
  sourceHash: string
  /** SHA-256 of other bytes that the origin stores as this version when they are written, as git does with CRLF. */
  writtenHash?: string
  revision: string
  /** The revision that 0.1.0 gave this content, where it differs. What was recorded under it still passes. */
  formerRevision?: string
}

export interface Digests extends Version {
  /** One for each of the probe's `parts`. `undefined` for a range past the end or inside a character, or a passage that is gone. */
  partHashes: readonly (string | undefined)[]
}

export interface Content extends Version {
  bytes: Buffer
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
  /** The origin is throttling, and is left alone for this long. */
  retryAfterMs?: number
}

/** A successful reading has `content` exactly when it was wanted. */
export type Reading = { ok: true; content?: Content } | Failure

/** A successful observation has `digests` exactly when the content was wanted. */
export type Observation = { ok: true; digests?: Digests } | Failure

export interface Observations {
  /** One for each probe, in the same order. */
  observations: Observation[]
  /** Set when the sources together passed a gate's limit of bytes. Those left unread are `limit_exceeded`. */
  overLimit: boolean
}

export interface Readings {
  /** One for each wanted source, in the same order. */
  readings: Reading[]
  /** Set when the sources together passed a gate's limit of bytes. Those left unread are `limit_exceeded`. */
  overLimit: boolean
  /** Frees the memory that was reserved for the content. Call it when the content is no longer needed. */
  release(): void
}

export type Query = { provider: string; goal: string; limit: number }

export type SearchResult = { ok: true; candidates: Ref[]; references: Source[] } | Failure

export interface ReaderSettings {
  match: Match
  writable: boolean
  /** The origin is told who asks, and may serve each actor another text: a login page, a masked column. */
  textDependsOnActor: boolean
}

/**
 * How the rules reach the providers. None of its methods rejects, and they settle as soon as the signal aborts:
 * what is still unanswered then is `deadline_exceeded`.
 */
export interface SourceReader {
  /** `undefined` when that provider is not configured for that project. */
  settings(project: string, provider: string): ReaderSettings | undefined
  /** For gates: hashes each source, and keeps none of it. `probes` holds each source once. */
  observe(asker: Asker, probes: readonly Probe[], signal: AbortSignal): Promise<Observations>
  /** For handing sources out. `wanted` holds each source once. */
  read(asker: Asker, wanted: Wanted[], signal: AbortSignal): Promise<Readings>
  search(asker: Asker, query: Query, signal: AbortSignal): Promise<SearchResult>
  /** The longest pause that an origin has held against the reads made under this signal, or 0. */
  retryAfterMs(signal: AbortSignal): number
  close(): Promise<void>
}
