import { isGraphInterrupt, isParentCommand, type LangGraphRunnableConfig } from '@langchain/langgraph'
import type { Consumer, Handle, Run } from '../../client/index.js'
import { inStep } from '../shared/current-step.js'
import { discardCrashed, isRecord, unknownHandle } from '../shared/steps.js'
import { digest } from './digest.js'
import { type Lineage, Provenance } from './lineage.js'
import { findPause, isAnswered, withholdAnswers } from './pause.js'
import { isPlainUpdate, withLineage, writesOf } from './update.js'

type Values = Record<string, unknown>

export interface NodeOptions {
  /** The keys of the state that the node gets, and so depends on. Default: all. */
  reads?: readonly string[]
  consumer?: Consumer
}

export interface Task extends NodeOptions {
  run: Run
  inputs: readonly string[]
  config: LangGraphRunnableConfig
  body(state: Values): unknown
}

/** The key in `configurable` under which a repair passes the updates of the steps that it did not affect, newest first. */
export const KEPT_UPDATES = '__source_recheck_kept'
export type KeptUpdate = Values & { lineage: Lineage }

function lineageOf(state: unknown): Lineage {
  if (isRecord(state) && Array.isArray(state.lineage)) return state.lineage
  throw new TypeError(
    'The state has no `lineage`. Add ...LineageAnnotation.spec to it, and pass `lineage` on in each Send.',
  )
}

/** What the node may see of the state, and the steps behind that. */
function trace(state: Values, { reads, inputs, config }: Task) {
  const lineage = lineageOf(state)
  const provenance = new Provenance(lineage)
  const seen = Object.entries(state).filter(([key]) => key !== 'lineage' && (reads?.includes(key) ?? true))
  const handles = seen.flatMap(([key, value]) => provenance.usesOf(key, value, inputs.includes(key)))
  const uses = new Map(handles.map((handle) => [handle.step, handle]))
  const node = String(config.metadata?.langgraph_node)
  const fingerprint = (entries: typeof seen) => digest([node, Object.fromEntries(entries), [...uses.keys()].sort()])
  return {
    // The task's id is the same on every try, and differs between the branches of a `Send`.
    name: `${node}#${config.configurable?.__pregel_task_id}`,
    view: Object.fromEntries(seen),
    uses: [...uses.values()],
    used: lineage.filter(({ step }) => uses.has(step)),
    madeFrom: fingerprint(seen),
    // Inputs are the approver's to change along with the answer.
    paused: { paused: fingerprint(seen.filter(([key]) => !inputs.includes(key))) },
  }
}

export async function runNode(state: Values, task: Task): Promise<unknown> {
  const { run, config, consumer } = task
  const { name, view, uses, used, madeFrom, paused } = trace(state, task)
  const superstep = String(config.configurable?.checkpoint_map?.[''])

  const kept: KeptUpdate[] = config.configurable?.[KEPT_UPDATES] ?? []
  const index = kept.findLastIndex(({ lineage }) => lineage.at(-1)?.value.madeFrom === madeFrom)
  // Each stands in once: a loop may come back to this node with the same state.
  const [earlier] = index < 0 ? [] : kept.splice(index, 1)
  if (earlier) {
    await run.gate(earlier.lineage, { consumer: 'resume' })
    return { ...earlier, lineage: earlier.lineage.map((handle) => ({ ...handle, superstep })) }
  }

  const steps = await run.steps()
  await discardCrashed(run, steps, name)
  const pause = isAnswered(config) ? findPause(steps, name, paused) : undefined
  const hasStrayAnswer = isAnswered(config) && !pause
  if (hasStrayAnswer) withholdAnswers(config)
  const allUses: Handle[] = pause ? [...uses, pause] : uses
  const step = await run.start(name, { uses: allUses, consumer: consumer ?? (pause && 'resume') })

  async function bind(result: unknown) {
    const handle = await step.finish({ writes: writesOf(result), ...(isPlainUpdate(result) && { madeFrom }) })
    return withLineage(result, [{ ...handle, superstep }])
  }

  async function perform() {
    try {
      // The handles go along, so that the node can pass its state to a gated subgraph.
      return await bind(await inStep(step, () => task.body({ ...view, lineage: used })))
    } catch (error) {
      if (isRecord(error) && isParentCommand(error)) Object.assign(error, { command: await bind(error.command) })
      if (isRecord(error) && isGraphInterrupt(error)) {
        if (hasStrayAnswer) await step.gate([unknownHandle('answer')], { consumer: 'resume' })
        await step.finish(paused)
      }
      throw error
    }
  }

  try {
    return await perform()
  } finally {
    // Does nothing to a step that has finished.
    await step.fail()
  }
}
