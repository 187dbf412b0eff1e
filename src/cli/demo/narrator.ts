import { type Decision, isDenied } from '../../client/index.js'
import { paint } from '../explain/terminal.js'

export const scene = (number: number, title: string): void => console.log(`\n${paint('bold', `${number}. ${title}`)}`)

export const say = (line: string): void => console.log(`   ${line}`)

const reasonsOf = ({ reasons }: Decision): string =>
  reasons.map(({ code, source }) => (source ? `${code} ${source.provider}/${source.id}` : code)).join(', ')

/** Prints what the gate really said. `expected` is `allow`, or a reason's code; anything else fails the demo. */
export async function expectVerdict(expected: string, gate: Promise<Decision>): Promise<Decision> {
  const decision = await gate.catch((error: unknown) => {
    if (isDenied(error)) return error.decision
    throw error
  })
  const { verdict, checkedSources, durationMs, reasons, redo } = decision
  const took = paint('dim', `(${durationMs.toLocaleString('en')} ms)`)
  if (verdict === 'allow') say(`${paint('green', 'ALLOW')}  ${checkedSources} sources read again, unchanged ${took}`)
  else say(`${paint('red', 'DENY')}   ${reasonsOf(decision)} ${took}`)
  if (redo.length > 0) say(`       redo: ${redo.map(({ name }) => name).join(', then ')}`)
  // On a busy machine a denial at the deadline may be sent before it could be recorded.
  const codes = reasons
    .map(({ code }) => code)
    .filter((code) => code !== 'store_unavailable' || expected !== 'deadline_exceeded')
  const found = verdict === 'allow' ? verdict : [...new Set(codes)].join(', ')
  if (found !== expected) throw new Error(`The demo failed: it expected ${expected}, and the gateway said ${found}.`)
  return decision
}
