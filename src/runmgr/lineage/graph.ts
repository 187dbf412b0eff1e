/** A directed graph over the numbers from 0. No method recurses, since a lineage may be 100,000 steps deep. */
export class Graph {
  readonly #parents: number[][] = []
  readonly #children: number[][] = []

  addNode(): number {
    this.#children.push([])
    return this.#parents.push([]) - 1
  }

  addEdge(child: number, parent: number): void {
    this.#parents[child]?.push(parent)
    this.#children[parent]?.push(child)
  }

  /** `nodes` themselves included. */
  ancestors(nodes: Iterable<number>): number[] {
    return this.#reach(nodes, (node) => this.#parents[node])
  }

  /** A 1 for each of those. No edge is followed that has a `cut` node as its child. */
  markAncestors(nodes: Iterable<number>, cut?: (node: number) => boolean): Uint8Array {
    const seen = new Uint8Array(this.#parents.length)
    this.#reach(nodes, (node) => (cut?.(node) ? undefined : this.#parents[node]), seen)
    return seen
  }

  /** `nodes` themselves included, and with `cut` as above. */
  descendants(nodes: Iterable<number>, cut?: (node: number) => boolean): number[] {
    return this.#reach(nodes, (node) =>
      cut ? this.#children[node]?.filter((child) => !cut(child)) : this.#children[node],
    )
  }

  /** All nodes in groups, ancestors first. A group is one node, or all the nodes of a cycle (Kosaraju's method). */
  components(): number[][] {
    const seen = new Uint8Array(this.#parents.length)
    return this.#finishingOrder()
      .reverse()
      .map((node) => this.#reach([node], (child) => this.#parents[child], seen))
      .filter((component) => component.length > 0)
  }

  #reach(
    from: Iterable<number>,
    neighbours: (node: number) => number[] | undefined,
    seen = new Uint8Array(this.#parents.length),
  ): number[] {
    const reached: number[] = []
    const visit = (node: number) => {
      if (seen[node]) return
      seen[node] = 1
      reached.push(node)
    }
    for (const node of from) visit(node)
    for (const node of reached) neighbours(node)?.forEach(visit)
    return reached
  }

  /** Depth first along children, from the last node, so that unrelated nodes end up in the order they were added. */
  #finishingOrder(): number[] {
    const finished: number[] = []
    const state = new Uint8Array(this.#parents.length)
    const [NEW, ENTERED, DONE] = [0, 1, 2]
    const stack = this.#parents.map((_, node) => node)
    for (let node = stack.at(-1); node !== undefined; node = stack.at(-1)) {
      if (state[node] === NEW) {
        state[node] = ENTERED
        for (const child of this.#children[node] ?? []) if (state[child] === NEW) stack.push(child)
        continue
      }
      stack.pop()
      if (state[node] === ENTERED) finished.push(node)
      state[node] = DONE
    }
    return finished
  }
}
