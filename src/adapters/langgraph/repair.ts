import type { LangGraphRunnableConfig, StateSnapshot } from '@langchain/langgraph'
import type { DeniedError, Run } from '../../client/index.js'
import { digest } from './digest.js'
import { nodeOfStep } from './engine.js'
import { lineageIn } from './lineage.js'
import { KEPT_UPDATES, type KeptUpdate } from './node.js'
import { effectsIn, labelOf, messagesOf } from './notes.js'
import { type Graph, updateOf, workUnder } from './snapshots.js'

export interface Rewind {
  /** The nodes whose work was discarded, parents first. */
  redo: string[]
  /** For one call of `graph.invoke(null, config)`. */
  config: LangGraphRunnableConfig
}

const MAX_REWOUND_CHECKPOINTS = 10_000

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

/** What has been done since `target`, and would be done again: nodes marked `effect`, and with `noteEffects` tools. */
async function effectsSince(run: Run, work: unknown[], target: StateSnapshot, noteEffects: boolean) {
  const before = new Set(lineageIn(target.values).map(({ step }) => step))
  const steps = new Set(
    work.flatMap(lineageIn).flatMap(({ step, value }) => (value.effect && !before.has(step) ? step : [])),
  )
  const nodes = steps.size > 0 ? (await run.steps()).filter(({ id }) => steps.has(id)) : []
  const staying = new Set(messagesOf(target.values).map(({ id }) => id))
  const calls = noteEffects ? await effectsIn(run, work.flatMap(messagesOf)) : []
  // A result that was lost is answered with a note if its call stays.
  const undone = calls.filter(({ askedIn, result }) => !staying.has(result ? result.id : askedIn))
  return [
    ...nodes.map(({ name }) => `the node "${nodeOfStep(name)}"`),
    ...undone.map(({ call }) => `the tool ${labelOf(call.name)}`),
  ]
}

export async function rewind(
  run: Run,
  graph: Graph,
  config: LangGraphRunnableConfig,
  denial: DeniedError,
  noteEffects: boolean,
): Promise<Rewind> {
  const { redo, drop } = denial.decision
  const stale = new Set([...redo.map(({ step }) => step), ...drop])
  if (stale.size === 0) throw denial
  const way = await walkBack(graph, config, stale)
  if (!way) {
    const message = 'The repair would undo later input or an updateState. Use staleMessages, or start a new thread.'
    throw new Error(message, { cause: denial })
  }
  const work = await workUnder(graph, await graph.getState(config))
  const effects = new Set(await effectsSince(run, work, await graph.getState(way.target.config), noteEffects))
  if (effects.size > 0) {
    const message = `The repair would repeat ${[...effects].join(', ')}. Use staleMessages, or start a new thread.`
    throw new Error(message, { cause: denial })
  }
  const dropped = new Set((await run.repair(denial)).drop)
  // Only a graph that was not compiled by the gate has such nodes. A hit would bring the discarded output back.
  if (Object.values(graph.nodes ?? {}).some(({ cachePolicy }) => cachePolicy)) await graph.clearCache?.()
  const kept = way.passed
    .flatMap(({ tasks }) => tasks.map(({ result }) => updateOf(result)))
    .filter((result): result is KeptUpdate => lineageIn(result).length === 1)
    .filter(({ lineage }) => lineage.every(({ step }) => !dropped.has(step)))
  // The newest checkpoint would be resumed, with the answers that it holds. Its copy holds none.
  const from = way.passed.length > 1 ? way.target.config : await graph.updateState(way.target.config, null, '__copy__')
  return {
    redo: [...new Set(redo.map(({ name }) => nodeOfStep(name)))],
    config: {
      ...config,
      configurable: { ...config.configurable, ...from.configurable, [KEPT_UPDATES]: kept },
    },
  }
}
