// One try of a gated node: the gate, the node's own code, and the binding of what it wrote.
import { isGraphInterrupt, isParentCommand, type LangGraphRunnableConfig } from '@langchain/langgraph'
import { discardCrashed, hashValue, unknownHandle, withSiblings } from '../../client/adapter.js'
import type { Consumer, OpenStep, RereadOptions, Run, Use } from '../../client/index.js'
import type { ToolAudience } from '../shared/tool-audience.js'
import { ignore, isRecord } from '../shared/values.js'
import { type AudienceFrom, callGate } from './audience.js'
import { type Body, runBody } from './body.js'
import { nameOf, withoutAncestors } from './compact.js'
import { type Config, scratchpadOf, stepNameOf, type Values } from './engine.js'
import { noteThrower } from './errors.js'
import { type Lineage, lineageIn } from './lineage.js'
import { toolsRemovedBy } from './notes.js'
import { findPause, isAnswered, withholdAnswers } from './pause.js'
import { type NodeStep, rereading, withChangeNote } from './rereading.js'
import { SavedState } from './saved-state.js'
import type { Siblings } from './siblings.js'
import { type Sight, trace } from './trace.js'
import { isPlainUpdate, type Written, withLineage, withoutNotes, writtenBy } from './update.js'
import { callView, currentView, isChat, rereadableView, type View, wholeView } from './views.js'
import { describeWrites, messageWriters, Seen } from './writes.js'

export interface NodeOptions extends RereadOptions {
  /** The keys of the state that the node gets, and so depends on. Default: all. */
  reads?: readonly string[]
  consumer?: Consumer
  /** Who is shown what this node does, besides the thread's audience. A function gets the state and the config. */
  audience?: AudienceFrom<[state: unknown, config: LangGraphRunnableConfig]> | undefined
  /** For a `ToolNode`, by tool name: whom a call shows its arguments to, such as `{ send: ({ to }) => [to] }`. */
  toolAudience?: ToolAudience | undefined
  /** The node does something that must not happen twice, so `repair` refuses to go back past it. */
  effect?: boolean
  /** Reading a missing or hidden source throws a plain error, which a `ToolNode` hands to the model. */
  reportNotFound?: boolean
}

export interface Task extends NodeOptions, Omit<Sight, 'reads'> {
  run: Run
  audience: readonly string[]
  body: Body
  warn(message: string): void
  noteEffects?: boolean | undefined
  /** A node that does not reread, and yet is not stopped by the outdated messages of a chat that does. */
  role?: 'tools' | 'hook' | undefined
  siblings?: Siblings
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

function regating(step: OpenStep, siblings: () => Promise<Use[]>): NodeStep {
  const others = async () => (await siblings()).filter((use) => !('stepId' in use && use.stepId === step.id))
  return { ...step, regate: (consumer) => withSiblings(others, (more) => step.gate(more, { consumer })) }
}

async function viewOf(state: Values, task: Task, rereads: boolean): Promise<View> {
  const { run, role, reads } = task
  if (!isChat(state.messages) || reads?.includes('messages') === false) return wholeView(state)
  if (rereads) return rereadableView(run, state, task)
  if (!role || !lineageIn(state).some(({ value }) => value.rereads)) return wholeView(state)
  return role === 'tools' ? callView(state) : currentView(run, state, task)
}

export async function runNode(state: Values, task: Task): Promise<unknown> {
  const { run, config, consumer, audience, reportNotFound } = task
  scratchpadOf(config)
  // An answer to `interrupt` counts only while the sources of what was shown stand.
  const rereads = task.onChange === 'reread' && !isAnswered(config)
  const shown = await viewOf(state, task, rereads)
  const { view, uses, used, madeFrom, paused } = trace(shown.state, { ...task, notBuilt: shown.notBuilt })
  const name = stepNameOf(config)
  const superstep = String(config.configurable?.checkpoint_map?.[''])

  const kept = takeKept(config, madeFrom)
  if (kept) {
    await run.gate(kept.lineage, { consumer: 'resume', audience })
    return { ...kept, lineage: kept.lineage.map((handle) => ({ ...handle, superstep })) }
  }

  const steps = await run.steps()
  const pause = isAnswered(config) ? findPause(steps, name, paused) : undefined
  const hasStrayAnswer = isAnswered(config) && !pause
  if (hasStrayAnswer) withholdAnswers(config)
  // A list that was made for this try is not the state's own, so a change to it stays here.
  const held = 'messages' in view ? { ...view, messages: state.messages } : view
  const seen = (firstSeen.get(state) ?? new Seen()).add(held)
  const wasChanged = firstSeen.has(state) && seen.changedInPlace(held).length > 0
  const changers = wasChanged ? steps.filter((each) => each.name === name) : []
  const inherited = [...(pause ? [pause] : []), ...changers.map(({ id }) => ({ stepId: id, unfinished: true }))]
  firstSeen.set(state, seen)
  const writersBefore = rereads ? messageWriters(view, lineageIn(state)) : undefined
  const listed = withoutAncestors(uses, lineageIn(state), rereads)
  // The edits of an earlier try of this very task must not let it run again.
  const isFirstTry = steps.every((each) => each.name !== name || each.outputSha256 === hashValue(paused))
  const siblings = async () => (isFirstTry && (await task.siblings?.uses())) || []
  const step = await withSiblings(siblings, (more) =>
    run.start(name, {
      uses: [...listed, ...inherited, ...(task.alsoUses ?? []), ...more],
      consumer: consumer ?? (pause && 'resume'),
      audience,
      reportNotFound,
      ...(rereads && { onChange: 'reread', implied: withoutAncestors(uses, lineageIn(state), false) }),
    }),
  )
  task.siblings?.add(step.id)
  const saved = new SavedState(step, steps, config)
  const pushed: [string, unknown][] = []

  let note: NodeStep['note']

  async function bind(returned: unknown) {
    const result = withoutNotes(returned, note ? [note.id] : [], shown.notes)
    const aside = [...pushed, ...seen.changedInPlace(held)]
    const written = [...aside, ...writtenBy(result)].filter((each) => task.binds?.(each, seen) ?? true)
    const removedTools = toolsRemovedBy(written, config)
    const handle = await step.finish({
      writes: describeWrites(written, seen, config, writersBefore),
      ...(isPlainUpdate(result) && aside.length === 0 && !task.binds && { madeFrom }),
      ...(task.effect && { effect: true as const }),
      ...(rereads && { rereads: true as const }),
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
      const own = rereads && isChat(view.messages) ? await rereading(step, task) : regating(step, siblings)
      if (task.onChange === 'reread' && !rereads) own.reread = async () => []
      const toolAudience: string[] = []
      own.gateCall = callGate(run, audience, task.toolAudience, toolAudience)
      note = own.note
      // The handles go along, so that the node can pass its state to a gated subgraph.
      const given: Values = { ...view, lineage: used }
      if (note && isChat(view.messages)) given.messages = withChangeNote(view.messages, note)
      return await bind(
        await runBody(task.body, given, config, { step: own, saved, pushed, toolAudience, warn: task.warn }),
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
