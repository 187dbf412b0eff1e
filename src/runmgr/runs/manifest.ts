// Names what the receipt gate would refuse. The store's constraints refuse the same, but can't name the entry.
import { sha256 } from '../../protocol/digest.js'
import { Problem } from '../../protocol/errors.js'
import type { Receipt } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Match } from '../../protocol/types.js'
import type { RequestContext } from '../request/context.js'

type Included = Parsed<'attempt'>['included'][number]

export const matchOf = ({ reader, project }: RequestContext, provider: string): Match =>
  reader.settings(project, provider)?.match ?? 'exact'

function required(value: string | undefined, entry: string, field: string): string {
  if (value === undefined)
    throw new Problem('receipt_rejected', `${entry} lacks ${field}, so it could not be rechecked later.`)
  return value
}

function checkContent({ text, base64, inputSha256 }: Included, entry: string): void {
  const refuse = (field: string) =>
    new Problem('receipt_rejected', `${entry}.${field} does not have the hash inputSha256.`)
  if (text !== undefined && (!text.isWellFormed() || sha256(text) !== inputSha256)) throw refuse('text')
  if (base64 !== undefined && sha256(Buffer.from(base64, 'base64')) !== inputSha256) throw refuse('base64')
}

function sourceOf(context: RequestContext, { provider, id }: Pick<Included, 'provider' | 'id'>, entry: string) {
  const source = { provider: required(provider, entry, 'provider'), id: required(id, entry, 'id') }
  return { ...source, match: matchOf(context, source.provider) }
}

function receiptOf(context: RequestContext, kind: Receipt['kind'], item: Included, entry: string): Receipt {
  const receipt: Receipt = {
    kind,
    ...sourceOf(context, item, entry),
    revision: required(item.revision, entry, 'revision'),
    sourceHash: required(item.sourceHash, entry, 'sourceHash'),
    inputSha256: required(item.inputSha256, entry, 'inputSha256'),
    range: item.range,
  }
  if (receipt.match === 'passage' && item.range) receipt.passage = item.passage
  checkContent(item, entry)
  return receipt
}

/** The manifest as it is stored: without its content. */
export function receiptsOf(context: RequestContext, { included, offered }: Parsed<'attempt'>): Receipt[] {
  return [
    ...included.map((item, index) => receiptOf(context, 'included', item, `included[${index}]`)),
    ...offered.map(
      (source, index): Receipt => ({ kind: 'offered', ...sourceOf(context, source, `offered[${index}]`) }),
    ),
  ]
}

/** The candidates that a failing step has seen are stored as its reads. */
export const receiptsOfSeen = (context: RequestContext, seen: Included[]): Receipt[] =>
  seen.map((item, index) => receiptOf(context, 'read', item, `seen[${index}]`))
