// What an activity takes and returns, and the handles behind its arguments.
import { ApplicationFailure } from '@temporalio/common'
import { hashValue, unknownHandle } from '../../client/adapter.js'
import type { Handle } from '../../client/index.js'
import { isRecord } from '../shared/values.js'
import { assertNoBytes, isDerived, isHandle } from './wire.js'

/** The handles inside a value that the workflow vouched for, such as a child workflow's whole input. */
function handlesIn(value: unknown): Handle[] {
  // The user's own data may have the keys of a handle, but hardly the id of a step.
  if (isHandle(value) && /^[0-9a-f]{32}$/.test(value.step)) return [value]
  if (isDerived(value)) return [...value.derivedFrom.filter(isHandle), ...handlesIn(value.value)]
  return Array.isArray(value) || isRecord(value) ? Object.values(value).flatMap(handlesIn) : []
}

/** The plain value of an argument. Adds the handles in it to `uses`, and an unknown one for each bare value. */
export function unwrap(argument: unknown, place: string, uses: Handle[]): unknown {
  if (isHandle(argument)) {
    uses.push(argument)
    return argument.value
  }
  if (isDerived(argument)) {
    uses.push(...argument.derivedFrom, ...handlesIn(argument.value))
    return argument.value
  }
  if (Array.isArray(argument)) return argument.map((each) => unwrap(each, place, uses))
  if (isRecord(argument)) {
    return Object.fromEntries(Object.entries(argument).map(([key, each]) => [key, unwrap(each, place, uses)]))
  }
  if (argument !== undefined && argument !== null) uses.push(unknownHandle(place))
  return argument
}

/** The activity has had its effect, and each retry would repeat it only to fail here again. */
export function assertBindable(result: unknown, activityType: string): void {
  try {
    hashValue(result)
    assertNoBytes(result)
  } catch (error) {
    throw ApplicationFailure.nonRetryable(`${activityType} ran, but its result is not JSON data. ${error}`, 'TypeError')
  }
}
