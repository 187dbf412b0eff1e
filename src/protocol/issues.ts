import type { z } from 'zod'

export interface Mistake {
  path: PropertyKey[]
  message: string
}

const MAX_FIELD_NAME_LENGTH = 64

const isWrongShape = (issue: z.core.$ZodIssue): boolean =>
  issue.path.length === 0 && (issue.code === 'invalid_type' || issue.code === 'invalid_value')

const unknownFields = (issues: z.core.$ZodIssue[]): number =>
  issues.reduce(
    (sum, issue) => sum + (issue.code === 'unrecognized_keys' && !issue.path.length ? issue.keys.length : 0),
    0,
  )

/** The alternative of a union that the input was plainly meant as, if there is one. */
function intendedBranch(branches: z.core.$ZodIssue[][]): z.core.$ZodIssue[] | undefined {
  const [best, second] = branches
    .filter((issues) => !issues.some(isWrongShape))
    .sort((a, b) => unknownFields(a) - unknownFields(b))
  return best && (!second || unknownFields(best) < unknownFields(second)) ? best : undefined
}

/** The most telling of Zod's issues. It names the field and never repeats a value. */
export function firstMistake(issues: z.core.$ZodIssue[], within: PropertyKey[] = []): Mistake {
  // A misspelt field is also a missing one, and the misspelling is the cause.
  const issue = issues.find(({ code }) => code === 'unrecognized_keys') ?? issues[0]
  if (!issue) return { path: within, message: 'is not valid' }
  const path = [...within, ...issue.path]
  if (issue.code === 'unrecognized_keys')
    return { path: [...path, issue.keys[0] ?? ''], message: 'is not a known field' }
  if (issue.code === 'invalid_key') return firstMistake(issue.issues, path)
  const branch = issue.code === 'invalid_union' && intendedBranch(issue.errors)
  if (branch) return firstMistake(branch, path)
  if (issue.code === 'invalid_type' && issue.message.endsWith('received undefined'))
    return { path, message: 'is required' }
  return { path, message: issue.message.replace(/^Invalid (input|option): expected/, 'must be') }
}

/** `included[2].revision` */
export const pathText = (path: PropertyKey[]): string =>
  path
    .map((key) => (typeof key === 'number' ? `[${key}]` : `.${String(key).slice(0, MAX_FIELD_NAME_LENGTH)}`))
    .join('')
    .replace(/^\./, '')
