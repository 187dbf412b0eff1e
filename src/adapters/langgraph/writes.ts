// Turns what a node wrote into the hashes by which later nodes trace it.
import { type BaseMessage, isBaseMessage } from '@langchain/core/messages'
import { channelOf } from './channels.js'
import { bareTextOf, digest, formsOf, holdsOnlyMessages, isEmpty, isTyped, piecesOf } from './digest.js'
import { type Config, readChannel, type Values } from './engine.js'
import { type Lineage, lineageIn, type Write } from './lineage.js'
import { isAnswer } from './pause.js'
import { Provenance } from './provenance.js'
import type { Written } from './update.js'

const messagesIn = (value: unknown): BaseMessage[] => piecesOf(value).filter(isBaseMessage)

/** The state as a node got it. Its hashes are taken at once, since the node may change it in place. */
export class Seen {
  private readonly digests = new Map<string, string>()
  /** Typed messages by their words, the others by their key, id and words. */
  private readonly messages = new Set<string>()

  /** A key that was seen before keeps its first hash. */
  add(view: Values): this {
    for (const [key, value] of Object.entries(view).filter(([key]) => !this.digests.has(key))) {
      this.digests.set(key, digest(value))
      for (const message of messagesIn(value)) this.messages.add(Seen.nameOf(key, message))
    }
    return this
  }

  private static nameOf(key: string | null, message: BaseMessage): string {
    return isTyped(message) ? digest(message) : `${digest(message)} ${message.id} ${key}`
  }

  /** A node that trims or rewrites a list has not written the messages that it leaves as they were. */
  isHandedOn(key: string | null, piece: unknown): boolean {
    const isKnownAgain = isBaseMessage(piece) && (isTyped(piece) || piece.id !== undefined)
    return isKnownAgain && this.messages.has(Seen.nameOf(key, piece))
  }

  isUnchanged([key, value]: Written): boolean {
    return key !== null && this.digests.get(key) === digest(value)
  }

  changedInPlace(view: Values): Written[] {
    return Object.entries(view).filter((entry) => !this.isUnchanged(entry))
  }
}

/** What tells this write from earlier ones with the same words. */
function repeatsOf(repeated: string[], forms: unknown[], held: unknown): Pick<Write, 'renews' | 'twins'> {
  if (repeated.length === 0) return {}
  const pieces = piecesOf(held)
  const present = new Set([held, ...pieces, ...pieces.flatMap((piece) => bareTextOf(piece) ?? [])].map(digest))
  const renews = repeated.filter((hash) => !present.has(hash))
  const hasIds = pieces.every((piece) => isBaseMessage(piece) && piece.id)
  const twins = forms.filter(isBaseMessage).flatMap((message): [string, string][] => {
    const hash = digest(message)
    if (!hasIds || !repeated.includes(hash) || !present.has(hash)) return []
    // The reducer would do the same in a moment.
    if (!message.id) message._updateId(crypto.randomUUID())
    return [[hash, digest(message.id)]]
  })
  return { ...(renews.length > 0 && { renews }), ...(twins.length > 0 && { twins }) }
}

/** By id, the steps behind the messages that a node is given. */
export type MessageWriters = ReadonlyMap<string | undefined, string[]>

export function messageWriters(view: Values, lineage: Lineage): MessageWriters {
  const provenance = new Provenance(lineage)
  const writers = new Map<string | undefined, string[]>()
  for (const [key, value] of Object.entries(view)) {
    for (const message of messagesIn(value).filter(({ id }) => id)) {
      const steps = provenance.holders(key, message).map(({ step }) => step)
      if (steps.length > 0) writers.set(message.id, [...(writers.get(message.id) ?? []), ...steps])
    }
  }
  return writers
}

function editsOf(forms: unknown[], before: MessageWriters | undefined): Pick<Write, 'edits'> {
  const edits = forms.filter(isBaseMessage).flatMap((message): [string, string[]][] => {
    const steps = before?.get(message.id)
    return steps ? [[digest(message), steps]] : []
  })
  return edits.length > 0 ? { edits } : {}
}

/** `before` is for a node that rereads. */
export function describeWrites(
  written: readonly Written[],
  seen: Seen,
  config: Config,
  before?: MessageWriters,
): Write[] {
  const provenance = new Provenance(lineageIn({ lineage: readChannel(config, 'lineage') }))
  return written.map(([key, value]) => {
    const isOwn = (piece: unknown) => !(seen.isHandedOn(key, piece) || isAnswer(config, piece))
    const own = formsOf(value).filter(isOwn)
    const write = { key, whole: digest(value), pieces: [...new Set(own.map(digest))], ...editsOf(own, before) }
    if (key === null) return write
    const held = readChannel(config, key)
    const channel = channelOf(config, key)
    const follows = !channel && !isEmpty(held) && (Boolean(held) || provenance.wasWritten(key, digest(held)))
    const repeated = [...new Set([write.whole, ...write.pieces])].filter((hash) => provenance.wasWritten(key, hash))
    return {
      ...write,
      ...(channel && { channel }),
      ...(channel === 'reduces' && !holdsOnlyMessages(value) && { raw: true as const }),
      ...(follows && { follows }),
      ...repeatsOf(repeated, piecesOf(value).filter(isOwn), held),
    }
  })
}
