// What a node returns: an update, a Command, or a list of them.
import { Command, isCommand, Send } from '@langchain/langgraph'
import { isRecord } from '../shared/steps.js'
import { digest, pieceDigests } from './digest.js'
import type { Lineage, Write } from './lineage.js'

const isSend = (target: unknown): target is Send => isRecord(target) && target.lg_name === 'Send'

function entriesOf(update: unknown): [string, unknown][] {
  if (update === undefined || update === null) return []
  if (Array.isArray(update)) return update
  if (isRecord(update)) return Object.entries(update)
  throw new TypeError('A gated node must return an update of the state, a Command, or nothing.')
}

function writeOf(key: string | null, written: unknown): Write {
  const value = isRecord(written) && '__overwrite__' in written ? written.__overwrite__ : written
  return { key, whole: digest(value), pieces: pieceDigests(value) }
}

const dataOf = (update: unknown) => entriesOf(update).filter(([key, value]) => key !== 'lineage' && value !== undefined)

export function writesOf(result: unknown): Write[] {
  if (Array.isArray(result)) return result.flatMap(writesOf)
  if (!isCommand(result)) return dataOf(result).map(([key, value]) => writeOf(key, value))
  const sent = [result.goto].flat().flatMap((target) => (isSend(target) ? dataOf(target.args) : []))
  return [
    ...dataOf(result.update).map(([key, value]) => writeOf(key, value)),
    ...sent.map(([, value]) => writeOf(null, value)),
  ]
}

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
