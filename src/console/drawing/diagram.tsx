// Boxes and arrows, for a few boxes only: more would be unreadable, and slow to lay out.
import { Graph, layout as place } from '@dagrejs/dagre'
import type { Arrow, Box, Chart } from '../../reports/chart.js'
import type { Links } from '../links.js'

const MAX_BOXES = 20
const MAX_ARROWS = 30
const MAX_WIDTH = 1300
const MAX_CHARACTERS = 28
const CHARACTER_WIDTH = 7.3
const BOX_HEIGHT = 48
const PADDING = 14

interface Point {
  x: number
  y: number
}

interface Placed extends Point {
  width: number
}

export interface Layout {
  width: number
  height: number
  boxes: (Box & Placed)[]
  arrows: (Arrow & { points: Point[] })[]
  isWhole: boolean
}

/** East Asian characters and emoji take two cells. */
const cells = (text: string): number => text.length + (text.match(/[\u2e80-\ud7a3\uff00-\uff60]/g)?.length ?? 0)

/** A path or a numbered name differs most at its end, so the middle is cut out. */
function shorten(text: string): string {
  if (cells(text) <= MAX_CHARACTERS) return text
  const characters = [...text]
  const half = Math.floor(((MAX_CHARACTERS - 1) * characters.length) / cells(text) / 2)
  return `${characters.slice(0, half).join('')}…${characters.slice(-half).join('')}`
}

function arrange({ boxes, arrows }: Chart, isWhole: boolean): Layout {
  const graph = new Graph()
  const size = { rankdir: 'LR' as const, nodesep: 14, ranksep: 52, marginx: 4, marginy: 4, width: 0, height: 0 }
  graph.setGraph(size)
  // Users' text is no safe name for a node.
  const names = new Map(boxes.map(({ key }, index) => [key, `n${index}`]))
  const placed = boxes.map((box, index) => {
    const longest = Math.max(cells(shorten(box.title)), cells(shorten(box.note || box.kind)))
    const node = { ...box, x: 0, y: 0, width: Math.ceil(longest * CHARACTER_WIDTH) + 2 * PADDING, height: BOX_HEIGHT }
    graph.setNode(`n${index}`, node)
    return node
  })
  const routed = arrows.map((arrow) => {
    const edge = { ...arrow, points: [], weight: arrow.isOnPath ? 4 : 1 }
    graph.setEdge(names.get(arrow.from) ?? '', names.get(arrow.to) ?? '', edge)
    return edge
  })
  place(graph)
  return { width: Math.ceil(size.width), height: Math.ceil(size.height), boxes: placed, arrows: routed, isWhole }
}

export function layOut(chart: Chart, path: Chart | undefined, isPartial: boolean): Layout | undefined {
  const isSmall = chart.boxes.length <= MAX_BOXES && chart.arrows.length <= MAX_ARROWS && !isPartial
  const whole = isSmall ? arrange(chart, true) : undefined
  if (whole && whole.width <= MAX_WIDTH) return whole
  return path && arrange(path, false)
}

/** From the right side of one box to the left side of the next, through the gaps that the layout kept free. */
function pathOf({ from, to, points }: Layout['arrows'][number], boxes: Layout['boxes']): string {
  const [start, end] = [from, to].map((key) => boxes.find((box) => box.key === key))
  if (!start || !end) return ''
  const way =
    start.x < end.x
      ? [
          { x: start.x + start.width / 2, y: start.y },
          ...points.slice(2, -2),
          { x: end.x - end.width / 2 - 7, y: end.y },
        ]
      : points
  return way
    .map(({ x, y }, index) => {
      const last = way[index - 1]
      return last ? `C${(last.x + x) / 2} ${last.y} ${(last.x + x) / 2} ${y} ${x} ${y}` : `M${x} ${y}`
    })
    .join('')
}

export const hrefOf = ({ kind, step, source }: Box, links: Links): string | undefined =>
  step ? links.step(step.id) : source ? links.source(source) : kind === 'fold' ? '#steps' : undefined

function BoxShape({ box, links }: { box: Box & Placed; links: Links }) {
  const { kind, title, note, x, y, width, step, source, isOnPath } = box
  const href = hrefOf(box, links)
  const isFaded = step?.status === 'discarded' && !isOnPath
  const shape = (
    <g
      class={`box is-${kind}${isOnPath ? ' on-path' : ''}${isFaded ? ' faded' : ''}`}
      transform={`translate(${x - width / 2} ${y - BOX_HEIGHT / 2})`}
    >
      <title>{note ? `${title}: ${note}` : title}</title>
      <rect width={width} height={BOX_HEIGHT} rx={source ? 20 : 7} />
      <text x={width / 2} y="21">
        {shorten(title)}
      </text>
      <text x={width / 2} y="37" class="under">
        {shorten(note || (kind === 'fold' ? 'steps' : kind))}
      </text>
    </g>
  )
  return href ? <a href={href}>{shape}</a> : shape
}

export const Diagram = ({ layout: { width, height, boxes, arrows }, links }: { layout: Layout; links: Links }) => (
  <div class="diagram">
    <svg width={width} height={height} viewBox={`0 0 ${width} ${height}`} aria-label="Lineage">
      {['head', 'head-on-path'].map((id) => (
        <marker id={id} markerUnits="userSpaceOnUse" markerWidth="8" markerHeight="8" refX="1" refY="4" orient="auto">
          <path d="M0 0L8 4L0 8z" />
        </marker>
      ))}
      {arrows
        .toSorted((a, b) => Number(a.isOnPath) - Number(b.isOnPath))
        .map((arrow) => (
          <path
            class={arrow.isOnPath ? 'line on-path' : 'line'}
            d={pathOf(arrow, boxes)}
            marker-end={arrow.isOnPath ? 'url(#head-on-path)' : 'url(#head)'}
          />
        ))}
      {boxes.map((box) => (
        <BoxShape box={box} links={links} />
      ))}
    </svg>
  </div>
)
