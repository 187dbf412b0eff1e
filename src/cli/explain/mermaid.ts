import { type Box, toChart } from '../../reports/chart.js'
import type { Explanation } from '../../reports/explain.js'

const BRACKETS: Record<Box['kind'], [string, string]> = {
  source: ['([', '])'],
  step: ['[', ']'],
  gate: ['{{', '}}'],
  fold: ['[[', ']]'],
}

/** Mermaid reads quotes, brackets, HTML, Markdown and directives even in a quoted label, but not in entity codes. */
const asLabel = (text: string): string =>
  text.replace(/[^\p{L}\p{M}\p{N} ,./-]|^[ -]|(?<=^\d+)\./gu, (character) => `#${character.codePointAt(0)};`)

export function toMermaid(explanation: Explanation): string {
  const { boxes, arrows } = toChart(explanation)
  const names = new Map(boxes.map(({ key }, index) => [key, `n${index}`]))
  return [
    'flowchart TD',
    ...(explanation.lineage.isPartial ? ['%% The lineage is large, and only a part of it is shown.'] : []),
    ...boxes.map(({ key, kind, title, note, isOnPath }) => {
      const [open, close] = BRACKETS[kind]
      const label = [title, note].filter(Boolean).map(asLabel).join('<br>')
      return `${names.get(key)}${open}"${label}"${close}${isOnPath ? ':::stale' : ''}`
    }),
    ...arrows.map(({ from, to, isOnPath }) => `${names.get(from)} ${isOnPath ? '==>' : '-->'} ${names.get(to)}`),
    'classDef stale stroke:#d92d20,stroke-width:2px',
  ].join('\n  ')
}
