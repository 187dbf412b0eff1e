import type { CallToolResult, ProtocolError } from '@modelcontextprotocol/client'
import type { EntryOf } from '../../config.js'
import { outcomes, ProviderError, unavailable } from '../../driver.js'
import type { Failure } from '../../reader.js'
import { compilePattern } from './config.js'
import { failureByWords, SUGGESTS_OUTAGE, saysResourceIsMissing, withoutNames } from './error-words.js'
import type { Part } from './results.js'

const NO_SUCH_METHOD = -32601
/** Also the code for an unknown resource, since revision 2026-07-28. */
const INVALID_PARAMS = -32602
const RESOURCE_NOT_FOUND = -32002
const MAX_EXAMINED_CHARS = 4096

/** Tells what a server's answer means. A final reason drops memories for good, so any doubt is an outage. */
export class Refusals {
  readonly #patterns: [RegExp, Failure][] = []

  constructor(private readonly entry: EntryOf<'mcp'>) {
    if (entry.forbiddenPattern) this.#patterns.push([compilePattern(entry.forbiddenPattern), outcomes.forbidden])
    if (entry.missingPattern) this.#patterns.push([compilePattern(entry.missingPattern), outcomes.missing])
  }

  /** For a result that is not marked as an error. */
  orContent(content: Part | Failure): Part | Failure {
    return ('text' in content && this.#byPattern(content.text)) || content
  }

  ofToolResult({ content, structuredContent }: CallToolResult, id: string): Failure {
    const message = content.flatMap((block) => (block.type === 'text' ? [block.text] : [])).join('\n')
    this.#assertCalledRightly(message)
    const details = JSON.stringify(structuredContent) ?? ''
    return (
      this.#byPattern(message) ??
      this.#byPattern(details) ??
      failureByWords(this.#words(message, id)) ??
      outcomes.unavailable
    )
  }

  ofProtocolError(error: ProtocolError, id: string): Failure {
    if (!this.entry.tool && error.code === NO_SUCH_METHOD)
      throw new ProviderError(
        'provider_unsupported',
        'The MCP server has no resources.',
        'Name its read tool in "tool".',
      )
    this.#assertCalledRightly(error.message)
    const words = this.#words(error.message, id)
    const sure = this.#byPattern(error.message) ?? failureByWords(words)
    return sure ?? (this.#isNotFound(error, words) ? outcomes.missing : outcomes.unavailable)
  }

  /** Both codes are used for other errors too, unless the error's data names the resource. */
  #isNotFound({ code, data }: ProtocolError, words: string): boolean {
    if (code !== RESOURCE_NOT_FOUND && (code !== INVALID_PARAMS || this.entry.tool)) return false
    if (typeof data === 'object' && data !== null && 'uri' in data) return true
    return !SUGGESTS_OUTAGE.test(words) && (code === RESOURCE_NOT_FOUND || saysResourceIsMissing(words))
  }

  /** A wrong configuration must not look like the deletion of every source. */
  #assertCalledRightly(message: string): void {
    const { tool } = this.entry
    if (tool && (message.includes(`Tool ${tool} not found`) || /Unknown tool|Input validation error/.test(message)))
      throw unavailable('The MCP server refused the call.', 'Correct the keys "tool" and "argument".')
  }

  #byPattern(text: string): Failure | undefined {
    return this.#patterns.find(([pattern]) => pattern.test(text.slice(0, MAX_EXAMINED_CHARS)))?.[1]
  }

  #words(message: string, id: string): string {
    return withoutNames(message.slice(0, MAX_EXAMINED_CHARS), [
      (this.entry.prefix ?? '') + id,
      id.replace(/^[.~]\/(?=.)/, ''),
    ])
  }
}
