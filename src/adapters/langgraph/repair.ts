import { isBaseMessage, RemoveMessage } from '@langchain/core/messages'
import type { LangGraphRunnableConfig, StateSnapshot } from '@langchain/langgraph'
import type { DeniedError, Run } from '../../client/index.js'
import { isRecord, unknownHandle } from '../shared/steps.js'
import { digest, isTyped } from './digest.js'
import { type Lineage, Provenance } from './lineage.js'
import { KEPT_UPDATES, type KeptUpdate } from './node.js'

/** A compiled graph that has a checkpointer. */
export interface Graph {
  getState(config: LangGraphRunnableConfig): Promise<StateSnapshot>
  updateState(config: LangGraphRunnableConfig, values: unknown, asNode?: string): Promise<LangGraphRunnableConfig>
}

export interface Rewind {
  /** The nodes whose work was discarded, parents first. */
  redo: string[]
  /** For one call of `graph.invoke(null, config)`. */
  config: LangGraphRunnableConfig
}

const MAX_REWOUND_CHECKPOINTS = 10_000

const lineageIn = (values: unknown): Lineage =>
  isRecord(values) && Array.isArray(values.lineage) ? values.lineage : []

/** Whether running again would not bring back what this checkpoint added. A copy hides where it came from. */
function isFromOutside({ metadata, values }: StateSnapshot, parent: StateSnapshot): boolean {
  if (metadata?.source !== 'fork') return metadata?.source !== 'loop'
  return lineageIn(values).length === lineageIn(parent.values).length && digest(values) !== digest(parent.values)
}

/** The checkpoints from the newest back to the first one that holds nothing of `stale`. */
async function walkBack(graph: Graph, config: LangGraphRunnableConfig, stale: ReadonlySet<string>) {
  let target = await graph.getState(config)
  const passed = [target]
  while (lineageIn(target.values).some(({ step }) => stale.has(step))) {
    if (!target.parentConfig || passed.length >= MAX_REWOUND_CHECKPOINTS) return undefined
    const parent = await graph.getState(target.parentConfig)
    if (isFromOutside(target, parent)) return undefined
    target = parent
    passed.push(target)
  }
  return { target, passed }
}

export async function rewind(
  run: Run,
  graph: Graph,
  config: LangGraphRunnableConfig,
  denial: DeniedError,
): Promise<Rewind> {
  const { redo, drop } = denial.decision
  const stale = new Set([...redo.map(({ step }) => step), ...drop])
  if (stale.size === 0) throw denial
  const way = await walkBack(graph, config, stale)
  if (!way) {
    const message = 'The repair would undo later input or an updateState. Use staleMessages, or start a new thread.'
    throw new Error(message, { cause: denial })
  }
  const dropped = new Set((await run.repair(denial)).drop)
  const kept = way.passed
    .flatMap(({ tasks }) => tasks.map(({ result }) => result))
    .filter((result): result is KeptUpdate => lineageIn(result).length === 1)
    .filter(({ lineage }) => lineage.every(({ step }) => !dropped.has(step)))
  // The newest checkpoint would be resumed, with the answers that it holds. Its copy holds none.
  const from = way.passed.length > 1 ? way.target.config : await graph.updateState(way.target.config, null, '__copy__')
  return {
    redo: [...new Set(redo.map(({ name }) => name.replace(/#[^#]*$/, '')))],
    config: {
      ...config,
      configurable: { ...config.configurable, ...from.configurable, [KEPT_UPDATES]: kept },
    },
  }
}

/** Removes a tool call together with its results, since no model takes one without the other. */
export async function staleMessages(run: Run, values: unknown): Promise<RemoveMessage[]> {
  const provenance = new Provenance(lineageIn(values))
  const messages = isRecord(values) && Array.isArray(values.messages) ? values.messages.filter(isBaseMessage) : []
  const rounds: { ids: string[]; uses: ReturnType<Provenance['holders']> }[] = []
  for (const message of messages) {
    const holders = provenance.holders('messages', message)
    const uses = holders.length > 0 || isTyped(message) ? holders : [unknownHandle('messages')]
    const round = message.getType() === 'tool' ? rounds.pop() : undefined
    rounds.push({ ids: [...(round?.ids ?? []), String(message.id)], uses: [...(round?.uses ?? []), ...uses] })
  }
  const dropped = new Set((await run.filter([...new Set(rounds.flatMap(({ uses }) => uses))])).dropped)
  const stale = rounds.filter(({ uses }) => uses.some((use) => dropped.has(use)))
  return stale.flatMap(({ ids }) => ids.map((id) => new RemoveMessage({ id })))
}
