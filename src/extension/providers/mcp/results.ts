import { type CallToolResult, ProtocolError, type ReadResourceResult } from '@modelcontextprotocol/client'
import { Fault, failure, outcomes } from '../../origin.js'
import type { Failure } from '../../reader.js'

const NOT_FOUND_CODES = [-32602, -32002]
const NO_SUCH_METHOD = -32601

/** Content as a provider's reply holds it. */
export type Part = { mediaType?: string | undefined } & ({ text: string } | { base64: string })

const noContent = failure('source_unreadable', 'The MCP server gave no content for this source.')

const partOf = (contents: ReadResourceResult['contents'][number]): Part =>
  'text' in contents
    ? { text: contents.text, mediaType: contents.mimeType }
    : { base64: contents.blob, mediaType: contents.mimeType }

function joined(parts: Part[]): Part | Failure {
  const [first] = parts
  if (parts.length <= 1) return first ?? noContent
  const texts = parts.flatMap((part) => ('text' in part ? [part.text] : []))
  if (texts.length === parts.length) return { text: texts.join('\n') }
  return { text: JSON.stringify(parts), mediaType: 'application/json' }
}

/** MCP has no code for a refusal, and a tool has none at all. Whatever the words, the gate denies. */
function failureByWords(message: string, target: string): Failure {
  const words = message.slice(0, 4096).replaceAll(target, ' ')
  if (/\b(EACCES|EPERM|forbidden|(access|permission) denied|not (allowed|permitted))\b/i.test(words))
    return outcomes.forbidden
  if (/\b(ENOENT|ENOTDIR|not found|no such|does not exist)\b/i.test(words)) return outcomes.missing
  return /\bEISDIR\b/.test(words) ? outcomes.unreadable : outcomes.unavailable
}

export const resourceContent = ({ contents }: ReadResourceResult): Part | Failure => joined(contents.map(partOf))

export function resourceFailure(error: unknown, uri: string): Failure {
  if (!(error instanceof ProtocolError)) throw error
  if (error.code === NO_SUCH_METHOD)
    throw new Fault('provider_unsupported', 'The MCP server has no resources.', 'Name its read tool in "tool".')
  const byWords = failureByWords(error.message, uri)
  return byWords !== outcomes.forbidden && NOT_FOUND_CODES.includes(error.code) ? outcomes.missing : byWords
}

export function toolContent(result: CallToolResult, tool: string, target: string): Part | Failure {
  // A link is left out: it stays the same when what it points at changes.
  const parts = result.content.flatMap((block): Part[] => {
    if (block.type === 'text') return [{ text: block.text }]
    if (block.type === 'resource') return [partOf(block.resource)]
    return block.type === 'resource_link' ? [] : [{ base64: block.data, mediaType: block.mimeType }]
  })
  if (result.isError) return toolFailure(parts.map((part) => ('text' in part ? part.text : '')).join(' '), tool, target)
  if (result.content.length > 0 || result.structuredContent === undefined) return joined(parts)
  return { text: JSON.stringify(result.structuredContent), mediaType: 'application/json' }
}

export function toolFailure(message: string, tool: string, target: string): Failure {
  // A wrong configuration must not look like the deletion of every source.
  const isMisused = message.includes(`Tool ${tool} not found`) || /Unknown tool|Input validation error/.test(message)
  if (!isMisused) return failureByWords(message, target)
  throw new Fault('provider_unavailable', 'The MCP server refused the call.', 'Correct the keys "tool" and "argument".')
}
