interface StepNode {
  id: string
  uses: readonly string[]
}

/** One cycle, as ids with the first again at the end, or `undefined`. */
export function findCycle(nodes: readonly StepNode[]): string[] | undefined {
  const byId = new Map(nodes.map((node) => [node.id, node]))
  const cleared = new Set<string>()
  const trail = new Set<string>()
  function walk(id: string): string[] | undefined {
    if (cleared.has(id)) return undefined
    if (trail.has(id)) return [...[...trail].slice([...trail].indexOf(id)), id]
    trail.add(id)
    for (const used of byId.get(id)?.uses ?? []) {
      const cycle = walk(used)
      if (cycle) return cycle
    }
    trail.delete(id)
    cleared.add(id)
    return undefined
  }
  for (const { id } of nodes) {
    const cycle = walk(id)
    if (cycle) return cycle
  }
  return undefined
}

/** These ids, and all that use them, directly or not. */
export function withDescendants(nodes: readonly StepNode[], ids: Iterable<string>): Set<string> {
  const all = new Set(ids)
  for (const id of all) for (const node of nodes) if (node.uses.includes(id)) all.add(node.id)
  return all
}
