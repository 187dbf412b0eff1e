import { isBaseMessage } from '@langchain/core/messages'

/** A deep copy of data and messages. An instance of any other class may have private fields, and stays as it is. */
export function unshared<T>(value: T): T {
  if (typeof value !== 'object' || value === null) return value
  const prototype: unknown = Object.getPrototypeOf(value)
  if (prototype === Array.prototype) return (value as unknown[]).map(unshared) as T
  if (prototype === Map.prototype) return new Map(unshared([...(value as unknown as Map<unknown, unknown>)])) as T
  if (prototype === Set.prototype) return new Set(unshared([...(value as unknown as Set<unknown>)])) as T
  if (prototype !== Object.prototype && prototype !== null && !isBaseMessage(value)) return value
  const members = Object.getOwnPropertyDescriptors(value as object)
  for (const member of Object.values(members)) if ('value' in member) member.value = unshared(member.value)
  return Object.create(prototype as object | null, members)
}
