// A row for each step, with the edges drawn beside the rows as a commit graph has them. It grows only downwards.
import type { Explanation } from '../../reports/explain.js'
import type { DrawnSource, DrawnStep } from '../../reports/marks.js'
import type { Links } from '../links.js'
import { Badge, SourceLink, Status, Verdict } from '../parts/basics.js'
import { ROW_HEIGHT } from '../styles/drawings.js'
import { assignLanes, type RowEdge } from './lanes.js'

const LANE_WIDTH = 12
const MAX_LANES_WIDTH = 96
const MAX_SOURCES = 2

function pathOf({ from, to, lane }: RowEdge & { lane: number }, dotX: number, laneWidth: number): string {
  const [y1, y2] = [(from + 0.5) * ROW_HEIGHT, (to + 0.5) * ROW_HEIGHT]
  if (lane === 0) return `M${dotX} ${y1}V${y2}`
  const [x, turn] = [dotX - 4 - lane * laneWidth, Math.sign(y2 - y1) * 12]
  return `M${dotX} ${y1}Q${x} ${y1} ${x} ${y1 + turn}V${y2 - turn}Q${x} ${y2} ${dotX} ${y2}`
}

const Sources = ({ sources, links }: { sources: DrawnSource[]; links: Links }) => (
  <span class="sources">
    {sources.slice(0, MAX_SOURCES).map((source) => (
      <span class={source.fault ? 'chip on-path' : 'chip'} title={source.fault}>
        <SourceLink source={source} links={links} />
      </span>
    ))}
    {sources.length > MAX_SOURCES && <small>+{sources.length - MAX_SOURCES}</small>}
  </span>
)

const StepLine = ({ step, run, links }: { step: DrawnStep; run: string | undefined; links: Links }) => (
  <li class={step.isOnPath ? 'on-path' : undefined}>
    <a class="name" href={links.step(step.id)}>
      <bdi>{step.label}</bdi>
    </a>
    {step.repair && <Badge tone="warn">{step.repair}</Badge>}
    {step.status !== 'succeeded' && <Status status={step.status} />}
    {step.faults.map((code) => (
      <Badge tone="bad">{code}</Badge>
    ))}
    {step.run !== run && <small>run {step.run}</small>}
    <Sources sources={step.sources} links={links} />
  </li>
)

export function Rails({ explanation, steps, links }: { explanation: Explanation; steps: DrawnStep[]; links: Links }) {
  const { answer, run, lineage } = explanation
  const gate = lineage.gate && { ...lineage.gate, isOnPath: answer?.decision.verdict !== 'allow' }
  const rows = [...steps, ...(gate ? [gate] : [])]
  const rowOf = new Map(steps.map(({ id }, row) => [id, row]))
  const edges = assignLanes(
    rows.flatMap(({ uses, isOnPath }, to) =>
      uses
        .flatMap((id) => rowOf.get(id) ?? [])
        .map((from) => ({ from, to, isOnPath: isOnPath && rows[from]?.isOnPath === true })),
    ),
  )
  const lanes = edges.reduce((most, { lane }) => Math.max(most, lane), 0)
  const laneWidth = Math.min(LANE_WIDTH, Math.floor((MAX_LANES_WIDTH / lanes) * 100) / 100)
  const dotX = 8 + Math.ceil(lanes * laneWidth)
  const lines = (isOnPath: boolean) =>
    edges.flatMap((edge) => (edge.isOnPath === isOnPath ? pathOf(edge, dotX, laneWidth) : [])).join('')
  return (
    <div class="rails">
      <svg width={dotX + 8} height={rows.length * ROW_HEIGHT} aria-hidden="true">
        <path class="line" d={lines(false)} />
        <path class="line on-path" d={lines(true)} />
        {rows.map(({ isOnPath }, row) => (
          <circle class={isOnPath ? 'on-path' : undefined} cx={dotX} cy={(row + 0.5) * ROW_HEIGHT} r="4.5" />
        ))}
      </svg>
      <ol>
        {steps.map((step) => (
          <StepLine step={step} run={run?.id} links={links} />
        ))}
        {gate && answer && (
          <li class={gate.isOnPath ? 'on-path' : undefined}>
            <span class="name">{answer.request}</span>
            <Verdict verdict={answer.decision.verdict} />
            <Sources sources={gate.sources} links={links} />
          </li>
        )}
      </ol>
    </div>
  )
}
