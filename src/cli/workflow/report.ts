import type { Reason } from '../../client/index.js'
import { asEscape } from '../../reports/text.js'
import type { Denied, Outcome, StepText } from '../../wfcompile/types.js'

const MAX_SHOWN_REASONS = 20

/** With control characters a document could hide or overwrite, on a terminal, what a person is about to approve. */
export const visible = (text: string): string => text.replace(/(?![\n\t]|\r\n)[\p{Cc}\u202d\u202e]/gu, asEscape)

const quoted = (word: string): string => (/^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`)

export const resumeCommand = (state: string, as?: string): string =>
  `source-recheck resume --state ${quoted(state)}${as === undefined ? '' : ` --as ${quoted(as)}`}`

const reasonLine = ({ code, source, actor, detail }: Reason): string =>
  `  ${code}${source ? ` ${source.provider}:${source.id.replaceAll('\n', '\\n')}` : ''}${actor === undefined ? '' : ` for ${actor}`}: ${detail}`

function wayOut({ retryable, affected, unrepeatable, decision }: Denied, resume: string): string[] {
  if (retryable) return ['This may pass. Try again with:', `  ${resume}`]
  if (affected.length === 0)
    return ["Running steps again can't help. Once the cause is gone, go on with:", `  ${resume}`]
  const steps = `Affected steps: ${affected.join(', ')}`
  if (unrepeatable.length > 0) {
    const why = 'has already run, and is not marked "repeatable: true". Check what it did, then start a new run.'
    return [steps, `No repair is possible: ${unrepeatable.join(', ')} ${why}`]
  }
  const needsCure = decision.reasons.some(({ code, source }) => source && code !== 'source_changed')
  const when = needsCure ? 'Once the actor can read these sources again, run those steps' : 'Run those steps'
  return [steps, `${when} again with:`, `  ${resume} --repair`]
}

function denialLines(denied: Denied, resume: string): string[] {
  const { reasons } = denied.decision
  const more = reasons.length - MAX_SHOWN_REASONS
  return [
    denied.step === undefined ? 'Denied:' : `Denied at the step ${denied.step}:`,
    ...reasons.slice(0, MAX_SHOWN_REASONS).map(reasonLine),
    ...(more > 0 ? [`  … and ${more} more; --json lists them all.`] : []),
    ...wayOut(denied, resume),
  ]
}

/** What a person is told, on standard error. */
export function noticeOf(outcome: Outcome, resume: string): string[] {
  switch (outcome.status) {
    case 'done':
      return [
        'Done.',
        ...outcome.withheld.map((step) => `The output of ${step} is not shown: it did not pass the gate.`),
      ]
    case 'waiting':
      return [
        `Waiting for approval: ${outcome.approvals.map(({ step }) => step).join(', ')}. Approve with:`,
        `  ${resume} --approve`,
      ]
    case 'rejected':
      return [
        `The judge ${outcome.step} did not pass. The run ends here.`,
        ...(outcome.answer ? ['Its answer:', outcome.answer.trimEnd()] : []),
      ]
    case 'failed':
      return [`The step ${outcome.step} failed. ${outcome.message}`, 'Try it again with:', `  ${resume}`]
    case 'unknown':
      return [
        `The outcome of ${outcome.steps.join(', ')} is unknown: it was started and never reported back.`,
        'Check what it did. Then run it again, or take it as done:',
        ...['--retry', '--skip'].map(
          (flag) => `  ${resume} ${outcome.steps.map((step) => `${flag} ${step}`).join(' ')}`,
        ),
      ]
    case 'denied':
      return denialLines(outcome, resume)
  }
}

const joined = (texts: StepText[]): string =>
  texts
    .filter(({ text }) => text !== '')
    .map(({ step, text }) => `${texts.length > 1 ? `== ${step} ==\n` : ''}${text}${text.endsWith('\n') ? '' : '\n'}`)
    .join('')

/** The text for standard output. */
export function resultOf(outcome: Outcome, isTerminal: boolean): string {
  if (outcome.status === 'waiting') return visible(joined(outcome.approvals))
  if (outcome.status !== 'done') return ''
  return isTerminal ? visible(joined(outcome.outputs)) : joined(outcome.outputs)
}
