import { groupBy } from '../../reports/paging.js'

/** An edge between two rows. */
export interface RowEdge {
  from: number
  to: number
  isOnPath: boolean
}

/**
 * Gives each link a lane beside the rows; lane 0 runs through the dots. Links that leave one row, or enter one, share
 * a lane, so that 200 parallel steps need two lanes and not 200.
 */
export function assignLanes(links: RowEdge[]): (RowEdge & { lane: number })[] {
  const leaving = groupBy(links, ({ from }) => String(from))
  const entering = groupBy(links, ({ to }) => String(to))
  const busOf = ({ from, to }: RowEdge) =>
    (leaving.get(String(from))?.length ?? 0) >= (entering.get(String(to))?.length ?? 0) ? `from ${from}` : `to ${to}`
  const isStraight = ({ from, to }: RowEdge) => to === from + 1
  const bent = links.filter((link) => !isStraight(link))
  const buses = [...groupBy(bent, busOf).values()].map((members) => {
    const rows = members.flatMap(({ from, to }) => [from, to])
    return { members, top: Math.min(...rows), bottom: Math.max(...rows) }
  })
  // The short ones take the inner lanes, so that fewer lines cross.
  buses.sort((a, b) => a.bottom - a.top - (b.bottom - b.top))
  const lanes: (typeof buses)[] = []
  const placed = buses.flatMap((bus) => {
    const free = lanes.findIndex((taken) => taken.every(({ top, bottom }) => bottom <= bus.top || top >= bus.bottom))
    const lane = free < 0 ? lanes.push([]) - 1 : free
    lanes[lane]?.push(bus)
    return bus.members.map((link) => ({ ...link, lane: lane + 1 }))
  })
  return [...links.filter(isStraight).map((link) => ({ ...link, lane: 0 })), ...placed]
}
