import { isDeepStrictEqual } from 'node:util'
import type { CallToolResult, ReadResourceResult } from '@modelcontextprotocol/client'
import { canonicalJson, sha256 } from '../../../protocol/digest.js'
import { failure } from '../../driver.js'
import type { Failure } from '../../reader.js'

/** Content as a provider's reply holds it. */
export type Part = { mediaType?: string | undefined; revision?: string } & ({ text: string } | { base64: string })

type Resource = ReadResourceResult['contents'][number]

/** These fields describe the exchange and not the source. They may differ at every call. */
const PROTOCOL_FIELDS = ['_meta', 'isError', 'resultType', 'ttlMs', 'cacheScope']

const ID_FIELD = /^(id|uri|url|path|name|key)$/

const noContent = failure('source_unreadable', 'The MCP server gave no content for this source.')

const partOf = (resource: Resource): Part =>
  'text' in resource
    ? { text: resource.text, mediaType: resource.mimeType }
    : { base64: resource.blob, mediaType: resource.mimeType }

const textsOf = (parts: Part[]): string[] => parts.flatMap((part) => ('text' in part ? [part.text] : []))

function joined(parts: Part[]): Part | undefined {
  if (parts.length <= 1) return parts[0]
  const texts = textsOf(parts)
  if (texts.length === parts.length) return { text: texts.join('\n') }
  return { text: JSON.stringify(parts), mediaType: 'application/json' }
}

/** What a result holds besides its parts follows them as JSON. */
function contentOf(parts: Part[], resources: Resource[], fields: object): Part | Failure {
  const rest = Object.entries(fields).filter(([name, value]) => value != null && !PROTOCOL_FIELDS.includes(name))
  const whole = joined(rest.length > 0 ? [...parts, { text: canonicalJson(Object.fromEntries(rest)) }] : parts)
  if (!whole || parts.length === 0) return noContent
  if (new Set(resources.map(({ uri }) => uri)).size < 2) return whole
  // The joined text does not show which part belongs to which resource.
  return { ...whole, revision: sha256(JSON.stringify([whole, resources.map((each) => [each.uri, partOf(each)])])) }
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}

/** Servers repeat their text as its JSON value, or wrap it in a field like `result`, with a list for several texts. */
function onlyRepeats({ structuredContent, content }: CallToolResult, texts: string[], target: string): boolean {
  const values = texts.map(parsed)
  const forms = [content, texts.join('\n'), texts, values, ...texts, ...values]
  const isRepeat = (value: unknown) => forms.some((form) => isDeepStrictEqual(form, value))
  if (isRepeat(structuredContent)) return true
  if (typeof structuredContent !== 'object' || Array.isArray(structuredContent)) return false
  const fields = Object.entries(structuredContent ?? {}).filter(
    ([name, value]) => !(ID_FIELD.test(name) && value === target),
  )
  // Two fields could swap their values while the text stays the same.
  return fields.length <= 1 && fields.every(([, value]) => isRepeat(value))
}

export function resourceContent({ contents, ...rest }: ReadResourceResult): Part | Failure {
  return contentOf(contents.map(partOf), contents, rest)
}

export function toolContent(result: CallToolResult, target: string): Part | Failure {
  const { content, structuredContent, ...rest } = result
  const parts = content.flatMap((block): Part[] => {
    if (block.type === 'text') return [{ text: block.text }]
    if (block.type === 'resource') return [partOf(block.resource)]
    return block.type === 'resource_link' ? [] : [{ base64: block.data, mediaType: block.mimeType }]
  })
  const resources = content.flatMap((block) => (block.type === 'resource' ? [block.resource] : []))
  const links = content.flatMap(({ _meta, ...block }) => (block.type === 'resource_link' ? [block] : []))
  if (links.length > 0) rest.links = links
  if (structuredContent === undefined) return contentOf(parts, resources, rest)
  if (parts.length === 0) parts.push({ text: JSON.stringify(structuredContent), mediaType: 'application/json' })
  else if (!onlyRepeats(result, textsOf(parts), target)) rest.structuredContent = structuredContent
  return contentOf(parts, resources, rest)
}
