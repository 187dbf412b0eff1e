// What a node returns: an update, a Command, or a list of them.
import { Command, isCommand, Send } from '@langchain/langgraph'
import { isRecord } from '../shared/values.js'
import type { Lineage } from './lineage.js'

export const isSend = (target: unknown): target is Send => isRecord(target) && target.lg_name === 'Send'

function entriesOf(update: unknown): [string, unknown][] {
  if (update === undefined || update === null) return []
  if (Array.isArray(update)) return update
  if (isRecord(update)) return Object.entries(update)
  throw new TypeError('A gated node must return an update of the state, a Command, or nothing.')
}

/** The new value, if `written` is an `Overwrite` in either of its forms. */
function overwriteIn(written: unknown): { value: unknown } | undefined {
  if (!isRecord(written)) return undefined
  if ('__overwrite__' in written) return { value: written.__overwrite__ }
  return written.type === '__overwrite__' && 'value' in written ? { value: written.value } : undefined
}

/** A value and where it goes: to a key of the state, or with `null` into a `Send`. */
export type Written = [key: string | null, value: unknown]

const dataOf = (update: unknown) => entriesOf(update).filter(([key, value]) => key !== 'lineage' && value !== undefined)

export function writtenBy(result: unknown): Written[] {
  if (Array.isArray(result)) return result.flatMap(writtenBy)
  const unwrapped = (update: unknown) =>
    dataOf(update).map(([key, value]): Written => [key, (overwriteIn(value) ?? { value }).value])
  if (!isCommand(result)) return unwrapped(result)
  const sent = [result.goto].flat().flatMap((target) => (isSend(target) ? dataOf(target.args) : []))
  return [...unwrapped(result.update), ...sent.map(([, value]): Written => [null, value])]
}

/** The entries of any node's result. What is no update is left for LangGraph to judge. */
function updatesIn(result: unknown, withParent: boolean): [string, unknown][] {
  if (Array.isArray(result)) return result.flatMap((each) => updatesIn(each, withParent))
  if (!isCommand(result)) return isRecord(result) ? Object.entries(result) : []
  return withParent || result.graph !== Command.PARENT ? entriesOf(result.update) : []
}

export const overwrittenBy = (result: unknown): string[] =>
  updatesIn(result, false).flatMap(([key, value]) => (overwriteIn(value) ? [key] : []))

export const lineageAddedBy = (result: unknown): Lineage =>
  updatesIn(result, true).flatMap(([key, value]) => (key === 'lineage' && Array.isArray(value) ? value : []))

export const isUpdate = (result: unknown): boolean => updatesIn(result, true).length > 0 && !isSend(result)

export const isPlainUpdate = (result: unknown): boolean => !Array.isArray(result) && !isCommand(result)

/** `result` with `added` in its update, and in each `Send`, whose node sees nothing but its arguments. */
export function withLineage(result: unknown, added: Lineage): unknown {
  const isEmptyList = Array.isArray(result) && result.length === 0
  if (Array.isArray(result) && !isEmptyList) return result.map((each) => withLineage(each, added))
  const extend = (update: unknown) => ({ ...Object.fromEntries(entriesOf(update)), lineage: added })
  if (!isCommand(result)) return extend(result)
  const { graph, resume, update, goto = [] } = result
  const resend = (send: Send) => Object.assign(new Send(send.node, {}), send, { args: extend(send.args) })
  return new Command({
    graph,
    resume,
    update: Array.isArray(update) ? [...update, ['lineage', added]] : extend(update),
    goto: [goto].flat().map((target) => (isSend(target) ? resend(target) : target)),
  })
}

export const REMOVE_ALL = '__remove_all__'

/** `result` without the messages that have these ids. The `standIns` stay in an update that replaces all messages. */
export function withoutNotes(result: unknown, notes: readonly unknown[], standIns: readonly unknown[]): unknown {
  if (notes.length + standIns.length === 0) return result
  if (Array.isArray(result)) return result.map((each) => withoutNotes(each, notes, standIns))
  const idOf = (message: unknown) => (isRecord(message) ? message.id : undefined)
  function without(update: unknown) {
    const entries = entriesOf(update).map(([key, value]): [string, unknown] => {
      if (key !== 'messages' || !Array.isArray(value)) return [key, value]
      const ids = value.some((message) => idOf(message) === REMOVE_ALL) ? notes : [...notes, ...standIns]
      return [key, value.filter((message) => !ids.includes(idOf(message)))]
    })
    return Array.isArray(update) ? entries : Object.fromEntries(entries)
  }
  if (!isCommand(result)) return without(result)
  const { graph, resume, update, goto } = result
  return new Command({ graph, resume, goto, update: without(update) })
}
