import type { Answer, Explanation } from '../../reports/explain.js'
import { SEARCHED_DECISIONS } from '../../reports/state/past-decisions.js'
import { STATE_WORDS } from '../../reports/state/state.js'
import { count, numberText, sourceText, visible } from '../../reports/text.js'
import { VERDICT_WORDS } from '../../reports/words.js'
import { paint } from './terminal.js'
import { toTree } from './tree.js'

const COLOURS = { allow: 'green', deny: 'red', would_deny: 'yellow' } as const

const section = (title: string, lines: string[]): string[] =>
  lines.length === 0 ? [] : ['', paint('bold', title), ...lines.map((line) => `  ${line}`)]

const audienceLine = (audience: string[] | undefined): string[] =>
  audience ? [`Audience: ${audience.map((name) => visible(name)).join(', ')}`] : []

function verdictLines({ decision, request, summary }: Answer): string[] {
  const { id, verdict, createdAt, durationMs, audience } = decision
  return [
    `${paint(COLOURS[verdict], VERDICT_WORDS[verdict].toUpperCase())}  ${summary}`,
    paint('dim', `${request} · ${id} · ${createdAt} · ${numberText(durationMs)} ms`),
    ...audienceLine(audience),
    ...(verdict === 'would_deny' ? ['The project was in observe mode, so the request went through.'] : []),
  ]
}

function causeLines({ causes, decision }: Answer): string[] {
  const more = decision.reasons.length - causes.length
  return [
    ...causes.flatMap(({ code, source, actor, detail, othersHit }) => [
      `${paint('red', code)}${source ? `  ${sourceText(source)}` : ''}${actor ? `  for ${visible(actor)}` : ''}`,
      `  ${visible(detail)}`,
      ...(othersHit ? [`  ${othersHit.summary}`] : []),
    ]),
    ...(more > 0 ? [`And ${numberText(more)} more, which --json lists.`] : []),
  ]
}

export function toText(explanation: Explanation): string {
  const { run, step, answer, state, next, lineage } = explanation
  const noDenial = `No denial concerns it among the run's newest ${numberText(SEARCHED_DECISIONS)} decisions.`
  return [
    ...(step
      ? [`Step ${visible(step.name)} (${step.id}), ${step.status}${step.onChange ? ', rereads what has changed' : ''}`]
      : []),
    ...audienceLine(step?.audience),
    ...(run ? [`Run ${run.id} for ${visible(run.actor)}, ${run.status}, ${count(run.stepCount, 'step')}`, ''] : []),
    ...(answer ? verdictLines(answer) : [noDenial]),
    ...section('Why', answer ? causeLines(answer) : []),
    ...section('What did not deny', answer?.asides ?? []),
    ...section('Today', state && state.name !== 'clear' ? [`${STATE_WORDS[state.name]}. ${state.summary}`] : []),
    ...section(
      'What to do',
      next.map((sentence, index) => `${index + 1}. ${sentence}`),
    ),
    ...section('Lineage', toTree(explanation)),
    ...(lineage.isPartial ? ['', 'The lineage is large, and only a part of it is shown.'] : []),
  ].join('\n')
}
