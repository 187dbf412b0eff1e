// Random graphs, as plain data: a row of stages, each of one node or of two side by side.
import fc from 'fast-check'

/** `draft` is a plain key, `text` and `question` are inputs, and the others have reducers. */
const KEYS = ['draft', 'notes', 'text', 'agreed', 'messages', 'question'] as const

const seldom = <T>(...values: T[]) => fc.constantFrom<T | undefined>(...values.map(() => undefined), ...values)

const node = fc.record({
  source: fc.constantFrom('refunds.md', undefined, 'shipping.md', 'refunds.md'),
  reads: fc.oneof(fc.constant(undefined), fc.constant([]), fc.subarray([...KEYS], { maxLength: 2 })),
  key: fc.constantFrom('agreed', ...KEYS),
  writesBy: seldom('Command', 'Overwrite', 'rewrite', 'store', 'mutation'),
  /** Where the source is read. */
  readsIn: seldom('inner graph', 'task', 'cached inner graph', 'inner graph with memory'),
  hitch: seldom('interrupt', 'retry', 'errorHandler', 'crash'),
  isCached: fc.constantFrom(false, false, false, false, true),
})

const stage = fc.record({
  node,
  shape: seldom('parallel', 'Send from an edge', 'Send in a Command', 'subgraph', 'gated subgraph'),
  sibling: node,
})

export const plans = fc.record({
  stages: fc.array(stage, { minLength: 2, maxLength: 4 }),
  /** Whether the last node, which only consumes, has an error handler. */
  isLastHandled: fc.boolean(),
  fault: fc.constantFrom('change', 'withdraw'),
  /** Chooses among the moments at which no node is past its gate. */
  moment: fc.nat(40),
})

export type Plan = typeof plans extends fc.Arbitrary<infer T> ? T : never
export type NodePlan = Plan['stages'][number]['node'] & { rereads?: boolean }

/** The first node reads the source that is struck, and most of the others reread. */
export const rereadingPlans = fc
  .tuple(plans, fc.array(fc.constantFrom(true, true, false), { minLength: 4, maxLength: 4 }))
  .map(([plan, rereads]) => ({
    ...plan,
    fault: plan.moment % 4 === 0 ? plan.fault : ('change' as const),
    stages: plan.stages.map((stage, index) => ({
      ...stage,
      node:
        index === 0
          ? { ...stage.node, source: 'refunds.md' as const }
          : { ...stage.node, reads: undefined, rereads: rereads[index] },
    })),
  }))
