// One try of a gated node: the gate, the node's own code, and the binding of what it wrote.
import { isGraphInterrupt, isParentCommand } from '@langchain/langgraph'
import { discardCrashed, unknownHandle } from '../../client/adapter.js'
import type { Consumer, Run, Use } from '../../client/index.js'
import { ignore, isRecord } from '../shared/values.js'
import { type Body, runBody } from './body.js'
import { nameOf, withoutAncestors } from './compact.js'
import { type Config, scratchpadOf, stepNameOf, type Values } from './engine.js'
import { noteThrower } from './errors.js'
import { type Lineage, lineageIn } from './lineage.js'
import { toolsRemovedBy } from './notes.js'
import { findPause, isAnswered, withholdAnswers } from './pause.js'
import { SavedState } from './saved-state.js'
import { type Sight, trace } from './trace.js'
import { isPlainUpdate, type Written, withLineage, writtenBy } from './update.js'
import { describeWrites, Seen } from './writes.js'

export interface NodeOptions {
  /** The keys of the state that the node gets, and so depends on. Default: all. */
  reads?: readonly string[]
  consumer?: Consumer
  /** The node does something that must not happen twice, so `repair` refuses to go back past it. */
  effect?: boolean
  /** Reading a missing or hidden source throws a plain error, which a `ToolNode` hands to the model. */
  reportNotFound?: boolean
}

export interface Task extends NodeOptions, Omit<Sight, 'reads'> {
  run: Run
  body: Body
  warn(message: string): void
  /** What the body gets apart from the state. */
  alsoUses?: readonly Use[]
  /** Which of the body's writes the step answers for. Default: all. */
  binds?(written: Written, seen: Seen): boolean
}

/** The key in `configurable` under which a repair passes the updates of the steps that it did not affect, newest first. */
export const KEPT_UPDATES = '__source_recheck_kept'
export type KeptUpdate = Values & { lineage: Lineage }

/** LangGraph gives a retry and an error handler the same input, with all that a failed try changed in place. */
const firstSeen = new WeakMap<Values, Seen>()

function takeKept(config: Config, madeFrom: string): KeptUpdate | undefined {
  const kept: KeptUpdate[] = config.configurable?.[KEPT_UPDATES] ?? []
  const index = kept.findLastIndex(({ lineage }) => lineage.at(-1)?.value.madeFrom === madeFrom)
  // Each stands in once: a loop may come back to this node with the same state.
  return index < 0 ? undefined : kept.splice(index, 1)[0]
}

export async function runNode(state: Values, task: Task): Promise<unknown> {
  const { run, config, consumer, reportNotFound } = task
  scratchpadOf(config)
  const { view, uses, used, madeFrom, paused } = trace(state, task)
  const name = stepNameOf(config)
  const superstep = String(config.configurable?.checkpoint_map?.[''])

  const kept = takeKept(config, madeFrom)
  if (kept) {
    await run.gate(kept.lineage, { consumer: 'resume' })
    return { ...kept, lineage: kept.lineage.map((handle) => ({ ...handle, superstep })) }
  }

  const steps = await run.steps()
  const pause = isAnswered(config) ? findPause(steps, name, paused) : undefined
  const hasStrayAnswer = isAnswered(config) && !pause
  if (hasStrayAnswer) withholdAnswers(config)
  const seen = (firstSeen.get(state) ?? new Seen()).add(view)
  const wasChanged = firstSeen.has(state) && seen.changedInPlace(view).length > 0
  const changers = wasChanged ? steps.filter((each) => each.name === name) : []
  const inherited = [...(pause ? [pause] : []), ...changers.map(({ id }) => ({ stepId: id, unfinished: true }))]
  firstSeen.set(state, seen)
  const listed = withoutAncestors(uses, lineageIn(state))
  const allUses = [...listed, ...inherited, ...(task.alsoUses ?? [])]
  const step = await run.start(name, { uses: allUses, consumer: consumer ?? (pause && 'resume'), reportNotFound })
  const saved = new SavedState(step, steps, config)
  const pushed: [string, unknown][] = []

  async function bind(result: unknown) {
    const aside = [...pushed, ...seen.changedInPlace(view)]
    const written = [...aside, ...writtenBy(result)].filter((each) => task.binds?.(each, seen) ?? true)
    const removedTools = toolsRemovedBy(written, config)
    const handle = await step.finish({
      writes: describeWrites(written, seen, config),
      ...(isPlainUpdate(result) && aside.length === 0 && !task.binds && { madeFrom }),
      ...(task.effect && { effect: true as const }),
      ...(removedTools.length > 0 && { removedTools }),
      ...(listed.length > 0 && { parents: listed.map(nameOf) }),
    })
    if (pushed.length > 0) config.configurable?.__pregel_send(pushed)
    // Only now is it sure that nothing of the failed tries lives on. The work is done, so tidying must not fail it.
    if (inherited.length === 0 && !saved.hasInherited) await discardCrashed(run, steps, name).catch(ignore)
    return withLineage(result, [{ ...handle, superstep }])
  }

  async function perform() {
    try {
      // The handles go along, so that the node can pass its state to a gated subgraph.
      return await bind(
        await runBody(task.body, { ...view, lineage: used }, config, { step, saved, pushed, warn: task.warn }),
      )
    } catch (error) {
      if (!isRecord(error)) throw error
      noteThrower(error, step.id)
      if (isParentCommand(error)) Object.assign(error, { command: await bind(error.command) })
      if (isGraphInterrupt(error)) {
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
