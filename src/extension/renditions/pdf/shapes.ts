// The lines and boxes of a page, and what they do to its words.
import { type Box, intersect, type Matrix, pointAt } from './geometry.js'

/** A thicker box is no line. */
const MAX_LINE_POINTS = 3
/** How many numbers follow each of PDF.js's path commands: move, line, curve, quadratic curve, close. */
const OPERANDS = [2, 2, 6, 4, 0]

export interface Shape {
  kind: 'line' | 'box'
  box: Box
  /** A box covers only what was drawn before it. */
  glyphsBefore: number
}

type Point = readonly [number, number]

function* subpathsOf(path: Float32Array, matrix: Matrix): Generator<Point[]> {
  let points: Point[] = []
  for (let at = 0; at < path.length; ) {
    const command = path[at] ?? 0
    at += 1 + (OPERANDS[command] ?? 0)
    if (command === 0 && points.length > 0) {
      yield points
      points = []
    }
    if (OPERANDS[command]) points.push(pointAt(matrix, path[at - 2] ?? 0, path[at - 1] ?? 0))
  }
  yield points
}

function boundsOf(points: Point[]): Box {
  const [xs, ys] = [points.map(([x]) => x), points.map(([, y]) => y)]
  return [Math.min(...xs), Math.min(...ys), Math.max(...xs), Math.max(...ys)]
}

const isAt = (value: number, ...edges: number[]) => edges.some((edge) => Math.abs(value - edge) < 0.5)

const isRectangle = (points: Point[], [left, top, right, bottom]: Box): boolean =>
  points.every(([x, y]) => isAt(x, left, right) && isAt(y, top, bottom)) &&
  [left, right].every((x) => [top, bottom].every((y) => points.some((point) => isAt(point[0], x) && isAt(point[1], y))))

export function shapesOf(
  path: Float32Array,
  { matrix, clip, isOpaque }: { matrix: Matrix; clip: Box; isOpaque: boolean },
): Omit<Shape, 'glyphsBefore'>[] {
  const subpaths = [...subpathsOf(path, matrix)].filter(({ length }) => length >= 2 && length <= 16)
  const boxes = subpaths.map(boundsOf)
  return subpaths.flatMap((points, index): Omit<Shape, 'glyphsBefore'>[] => {
    const bounds = boxes[index] ?? clip
    const [width, height] = [bounds[2] - bounds[0], bounds[3] - bounds[1]]
    const box = intersect(bounds, clip)
    if (box[0] > box[2] || box[1] > box[3]) return []
    if (Math.min(width, height) <= MAX_LINE_POINTS) return [{ kind: 'line', box }]
    // Two rectangles of which one lies in the other are a frame.
    const isFrame = boxes.length === 2 && boxes.some((other) => `${intersect(...(boxes as [Box, Box]))}` === `${other}`)
    return isOpaque && !isFrame && isRectangle(points, bounds) ? [{ kind: 'box', box }] : []
  })
}
