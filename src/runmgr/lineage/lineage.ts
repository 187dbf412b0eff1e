import type { Edge, Watermark } from '../../protocol/facts.js'
import type { LineageStep } from '../../store/queries/lineage.js'
import { Graph } from './graph.js'

/** The steps of one run that were discarded together, or not at all. `nodes[i]` stands for the first i + 1 of them. */
interface Chain {
  discardNo: number
  ordinals: number[]
  nodes: number[]
}

function countUpTo(sorted: number[], highest: number): number {
  let [low, high] = [0, sorted.length]
  while (low < high) {
    const middle = (low + high) >>> 1
    if ((sorted[middle] ?? 0) <= highest) low = middle + 1
    else high = middle
  }
  return low
}

/** Loaded steps. How they depend on each other is worked out only when that is asked, since an allow seldom needs it. */
export class Lineage {
  readonly #byUid = new Map<string, LineageStep>()
  #graph: LineageGraph | undefined

  constructor(steps: Iterable<LineageStep>) {
    for (const step of steps) this.#byUid.set(step.uid, step)
  }

  get steps(): LineageStep[] {
    return [...this.#byUid.values()]
  }

  get graph(): LineageGraph {
    this.#graph ??= new LineageGraph(this.#byUid.values())
    return this.#graph
  }

  get(uid: string): LineageStep | undefined {
    return this.#byUid.get(uid)
  }
}

/**
 * How steps depend on each other. A watermark points into a chain of helper nodes rather than at each
 * step below it, so a conversation of n turns has O(n) edges.
 */
export class LineageGraph {
  readonly steps: LineageStep[]
  readonly #graph = new Graph()
  readonly #nodes = new Map<string, number>()
  readonly #stepsOfRun = new Map<string, LineageStep[]>()
  readonly #chains = new Map<string, Chain[]>()

  constructor(steps: Iterable<LineageStep>) {
    this.steps = [...steps].sort((a, b) => a.seq - b.seq)
    for (const step of this.steps) {
      this.#nodes.set(step.uid, this.#graph.addNode())
      if (!this.#stepsOfRun.get(step.run)?.push(step)) this.#stepsOfRun.set(step.run, [step])
    }
    for (const [node, step] of this.steps.entries()) {
      for (const parent of this.#targets(step.run, step.uses)) this.#graph.addEdge(node, parent)
    }
  }

  /** The steps that these edges, made in `run`, lead to, with all their ancestors. */
  covered(run: string, edges: readonly Edge[]): LineageStep[] {
    return this.#stepsAt(this.#graph.ancestors(this.#targets(run, edges)))
  }

  /** Tells whether a uid is among those, which is far cheaper than listing them. The steps in `cut` count as having no parents. */
  covers(run: string, edges: readonly Edge[], cut?: ReadonlySet<string>): (uid: string) => boolean {
    const seen = this.#graph.markAncestors(this.#targets(run, edges), this.#among(cut))
    return (uid) => seen[this.#nodes.get(uid) ?? -1] === 1
  }

  /** The given steps included. The steps in `cut` count as having no parents. */
  descendants(uids: Iterable<string>, cut?: ReadonlySet<string>): LineageStep[] {
    const nodes = [...uids].flatMap((uid) => this.#nodes.get(uid) ?? [])
    return this.#stepsAt(this.#graph.descendants(nodes, this.#among(cut)))
  }

  /** The steps of a cycle come oldest first. */
  parentsFirst(steps: Iterable<LineageStep>): LineageStep[] {
    const wanted = new Set(steps)
    if (wanted.size < 2) return [...wanted]
    const ordered = this.#graph.components().flatMap((component) => component.sort((a, b) => a - b))
    return this.#stepsAt(ordered).filter((step) => wanted.has(step))
  }

  #among(uids: ReadonlySet<string> | undefined) {
    const nodes = uids && new Set([...uids].map((uid) => this.#nodes.get(uid)))
    return nodes && ((node: number) => nodes.has(node))
  }

  #stepsAt(nodes: number[]): LineageStep[] {
    const steps: LineageStep[] = []
    for (const node of nodes) if (node < this.steps.length) steps.push(this.steps[node] as LineageStep)
    return steps
  }

  #targets(run: string, edges: readonly Edge[]): number[] {
    return edges.flatMap((edge) => {
      if ('parent' in edge) return this.#nodes.get(edge.parent) ?? []
      return 'throughStep' in edge ? this.#below(run, edge) : []
    })
  }

  #below(run: string, { throughStep, throughDiscard }: Watermark): number[] {
    return this.#chainsOf(run).flatMap(({ discardNo, ordinals, nodes }) =>
      discardNo > throughDiscard ? (nodes[countUpTo(ordinals, throughStep) - 1] ?? []) : [],
    )
  }

  #chainsOf(run: string): Chain[] {
    const known = this.#chains.get(run)
    if (known) return known
    const chains = new Map<number, Chain>()
    for (const step of this.#stepsOfRun.get(run)?.sort((a, b) => a.ordinal - b.ordinal) ?? []) {
      const discardNo = step.discardNo ?? Number.POSITIVE_INFINITY
      const chain = chains.get(discardNo) ?? { discardNo, ordinals: [], nodes: [] }
      chains.set(discardNo, chain)
      const node = this.#graph.addNode()
      for (const parent of [chain.nodes.at(-1), this.#nodes.get(step.uid)]) {
        if (parent !== undefined) this.#graph.addEdge(node, parent)
      }
      chain.ordinals.push(step.ordinal)
      chain.nodes.push(node)
    }
    this.#chains.set(run, [...chains.values()])
    return [...chains.values()]
  }
}
