import type { Child } from 'hono/jsx'
import type { Overview, Verdicts } from '../../reports/overview.js'
import { numberText } from '../../reports/text.js'
import { VERDICT_WORDS } from '../../reports/words.js'
import { type Tone, timeText, VERDICT_TONES } from '../parts/basics.js'

/** From the bottom, so that the denials of all bars start from one line. */
const STACK = ['deny', 'would_deny', 'filtered', 'allow'] as const
const MIN_SHARE = 0.012

const totalOf = (verdicts: Verdicts): number => STACK.reduce((sum, verdict) => sum + verdicts[verdict], 0)

function Bar({ bar, x, highest }: { bar: Overview['bars'][number]; x: number; highest: number }) {
  const present = STACK.filter((verdict) => bar[verdict] > 0)
  const heights = present.map((verdict) => Math.max(MIN_SHARE, bar[verdict] / highest))
  const counts = present.map((verdict) => `${numberText(bar[verdict])} ${VERDICT_WORDS[verdict].toLowerCase()}`)
  return (
    <g>
      <title>{`${timeText(bar.startMs)} UTC: ${counts.join(', ') || 'no decisions'}`}</title>
      {present.map((verdict, index) => (
        <rect
          class={VERDICT_TONES[verdict]}
          x={x + 0.12}
          width="0.76"
          y={1 - heights.slice(0, index + 1).reduce((sum, height) => sum + height)}
          height={heights[index]}
        />
      ))}
    </g>
  )
}

export function VerdictChart({ bars, barMs }: Pick<Overview, 'bars' | 'barMs'>) {
  const highest = Math.max(...bars.map(totalOf), 1)
  const startMs = bars[0]?.startMs ?? 0
  return (
    <figure class="chart">
      <small>{numberText(highest)}</small>
      <svg viewBox={`0 0 ${bars.length} 1`} preserveAspectRatio="none" role="img" aria-label="Verdicts over time">
        {bars.map((bar, x) => (
          <Bar bar={bar} x={x} highest={highest} />
        ))}
      </svg>
      <figcaption>
        <small>{timeText(startMs)}</small>
        <small>{timeText(startMs + bars.length * barMs)} UTC</small>
      </figcaption>
    </figure>
  )
}

export const Meters = ({ rows }: { rows: { label: Child; figure: string; share: number; tone: Tone }[] }) => (
  <ul class="meters">
    {rows.map(({ label, figure, share, tone }) => (
      <li>
        <span>{label}</span>
        <span class="figure">{figure}</span>
        <svg aria-hidden="true">
          <rect class={tone} width={`${(100 * Math.min(1, Math.max(MIN_SHARE, share))).toFixed(1)}%`} height="100%" />
        </svg>
      </li>
    ))}
  </ul>
)
