import type { Position } from '../userfile/yaml.js'

export interface Mistake extends Position {
  message: string
}

const MAX_SHOWN_MISTAKES = 20

/** Nothing was run: the workflow, an option or the state file is wrong (`invalid`), or the state is `locked`. */
export class WorkflowError extends Error {
  override name = 'WorkflowError'

  constructor(
    message: string,
    readonly code: 'invalid' | 'locked' = 'invalid',
    readonly mistakes: readonly Mistake[] = [],
  ) {
    super(message)
  }
}

export function throwMistakes(file: string, mistakes: readonly Mistake[]): never {
  const sorted = mistakes.toSorted((a, b) => a.line - b.line || a.column - b.column)
  const lines = sorted.map(({ line, column, message }) => `${file}:${line}:${column}: ${message}`)
  const more = lines.length > MAX_SHOWN_MISTAKES ? [`… and ${lines.length - MAX_SHOWN_MISTAKES} more.`] : []
  throw new WorkflowError([...lines.slice(0, MAX_SHOWN_MISTAKES), ...more].join('\n'), 'invalid', sorted)
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error))

export const codeOf = (error: unknown): unknown => (error instanceof Error && 'code' in error ? error.code : undefined)
