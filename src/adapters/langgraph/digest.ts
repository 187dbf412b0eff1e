// Hashes of state values that stay the same through a reducer and a checkpointer.
import { type BaseMessageLike, coerceMessageLikeToMessage, isBaseMessage } from '@langchain/core/messages'
import { hashValue } from '../../client/adapter.js'
import { isRecord } from '../shared/values.js'

/** A message is known by what a model is sent of it: its id is assigned later, by the reducer. */
function comparable(value: unknown): unknown {
  if (isBaseMessage(value)) {
    const { tool_calls = [], tool_call_id, artifact }: Record<string, unknown> = { ...value }
    return comparable([value.getType(), value.content, value.additional_kwargs, tool_calls, tool_call_id, artifact])
  }
  if (Array.isArray(value)) return value.map(comparable)
  if (value instanceof Map || value instanceof Set || value instanceof Uint8Array) return comparable([...value])
  if (value instanceof Date) return value.toJSON()
  if (value instanceof Error) return value.message
  if (isRecord(value)) return Object.fromEntries(Object.entries(value).map(([key, each]) => [key, comparable(each)]))
  return typeof value === 'bigint' ? String(value) : value
}

export const digest = (value: unknown): string => hashValue([comparable(value)])

/** What a reducer may keep apart: the elements of a list, or the entries of an object. */
export function piecesOf(value: unknown): unknown[] {
  if (Array.isArray(value) || value instanceof Set || value instanceof Map) return [...value]
  return isRecord(value) && Object.getPrototypeOf(value) === Object.prototype ? Object.entries(value) : [value]
}

/** The message that the messages reducer would make of `{ role, content }`, `[role, content]` or a message's JSON. */
function asMessage(value: unknown): unknown[] {
  const isPair = Array.isArray(value) && value.length >= 2 && typeof value[0] === 'string'
  const hasType = isRecord(value) && ('role' in value || 'type' in value)
  if (isBaseMessage(value) || !(isPair || hasType)) return []
  try {
    return [coerceMessageLikeToMessage(value as BaseMessageLike)]
  } catch {
    return []
  }
}

export const holdsOnlyMessages = (value: unknown): boolean =>
  (Array.isArray(value) ? value : [value]).every((each) => isBaseMessage(each) || asMessage(each).length > 0)

/** The forms in which a written value may turn up in a reduced one. */
export const formsOf = (value: unknown): unknown[] => [
  ...piecesOf(value),
  ...(Array.isArray(value) ? value : [value]).flatMap(asMessage),
]

/** `false` and `0` are not empty: each may be a verdict. */
export const isEmpty = (value: unknown): boolean =>
  value === undefined || value === null || value === '' || piecesOf(value).length === 0

/** The messages reducer makes a human message of a bare string, whoever wrote it. */
export const bareTextOf = (value: unknown): string | undefined =>
  isBaseMessage(value) && value.getType() === 'human' && typeof value.content === 'string' ? value.content : undefined

/** What a person typed, or the application's own instructions. */
export const isTyped = (value: unknown): boolean =>
  isBaseMessage(value) && ['human', 'system'].includes(value.getType())
