import { z } from 'zod'
import { credentialFields, filled, flag, httpUrl, refuse, settingsFields, word } from '../../config-values.js'
import { checkCredentials } from '../../credentials/config.js'

export const compilePattern = (source: string) => new RegExp(source, 'i')

const pattern = filled.superRefine((source, context) => {
  try {
    if (compilePattern(source).test('')) context.addIssue('must not match an empty text')
  } catch {
    context.addIssue('must be a regular expression, like ^Access denied')
  }
})

export const mcpSchema = z
  .strictObject({
    type: z.literal('mcp'),
    ...settingsFields,
    command: filled.optional(),
    args: z.array(word).optional(),
    env: z.record(filled, word).optional(),
    url: httpUrl.optional(),
    ...credentialFields,
    credentials: filled.optional(),
    tool: filled.optional(),
    argument: filled.optional(),
    prefix: filled.optional(),
    sameForAll: flag.optional(),
    forbiddenPattern: pattern.optional(),
    missingPattern: pattern.optional(),
  })
  .superRefine((entry, context) => {
    const require = (key: string, message: string) => context.addIssue({ code: 'custom', path: [key], message })
    if (entry.url) refuse(context, entry, ['command', 'args', 'env'], "can't be used with url")
    else if (entry.command)
      refuse(context, entry, ['token', 'headers', 'credentials'], 'needs url: give a command its secrets in env')
    else require('command', 'is required, unless there is a url')
    checkCredentials(entry, context)
    if (!entry.tool) refuse(context, entry, ['argument'], 'needs tool')
    else if (!entry.argument) require('argument', "is required with tool: it names the tool's argument for the id")
  })

export function mcpWarnings({ match, forbiddenPattern }: z.output<typeof mcpSchema>): string[] {
  if (match !== 'access' || forbiddenPattern) return []
  return [
    'With "match: access", a server that refuses in words, without isError, is taken to allow. ' +
      'Set "forbiddenPattern" to the words of its refusal, or use "match: exact".',
  ]
}
