// Runs a graph's nodes as steps of its thread's run. The LangGraph and the LangChain gate are both built on it.
import type { BaseMessage } from '@langchain/core/messages'
import type { LangGraphRunnableConfig } from '@langchain/langgraph'
import { hashValue } from '../../client/adapter.js'
import type { Client, Decision, Run } from '../../client/index.js'
import { ignore } from '../shared/values.js'
import { audienceFrom, audienceOfRound, type ThreadAudience } from './audience.js'
import { forCaller } from './caller.js'
import { type CheckOptions, checkThread } from './check.js'
import type { Config, Values } from './engine.js'
import { denialIn } from './errors.js'
import { type NodeOptions, runNode, type Task } from './node.js'
import { type Rewind, rewind } from './repair.js'
import { Supersteps } from './siblings.js'
import type { Graph } from './snapshots.js'
import { type StaleOptions, staleMessages } from './stale-messages.js'
import { ToolRound, type ToolRunner } from './tools.js'

export interface GateOptions {
  client: Client
  /** Whose rights count. A thread has one actor. */
  actor: string | ((config: LangGraphRunnableConfig) => string)
  /** Who is shown the thread besides its actor. Each must have the right to all that any node sees. */
  audience?: ThreadAudience | undefined
  /** The keys of the state that may hold what no gated node wrote: the graph's input, and defaults. */
  inputs?: readonly string[]
  /** Keeps an agent from repeating a tool call after a denial: `staleMessages` leaves notes, and `repair` refuses. */
  noteEffects?: boolean
  /** In each `ToolNode`, a source that is missing or hidden is reported to the model as not found. */
  reportNotFound?: boolean
}

export type NodeTask = Omit<Task, 'run' | 'config' | 'inputs' | 'warn' | 'noteEffects' | 'audience'> &
  Pick<NodeOptions, 'audience'>

function runIdOf(threadId: unknown): string | undefined {
  if (threadId === undefined) return undefined
  const id = String(threadId)
  return /^[A-Za-z0-9][\w.:@-]{0,127}$/.test(id) ? id : hashValue(id)
}

export class Runner {
  readonly inputs: readonly string[]
  private readonly supersteps = new Supersteps()
  private readonly warned = new Set<string>()
  /** With their runs' ids, the tool nodes that were aborted and have yet to record what ran. */
  private readonly aborted = new Map<Promise<unknown>, string>()

  constructor(private readonly options: GateOptions) {
    const { client, actor, inputs = [] } = options
    if (typeof client?.run !== 'function') throw new TypeError('`client` must be a source-recheck client.')
    if (!['string', 'function'].includes(typeof actor)) throw new TypeError('`actor` must be a string or a function.')
    if (!Array.isArray(inputs)) throw new TypeError('`inputs` must be a list of keys of the state.')
    this.inputs = inputs
  }

  readonly warn = (message: string): void => {
    if (!this.warned.has(message)) console.warn(`source-recheck: ${message}`)
    this.warned.add(message)
  }

  runOf(config: Config): Promise<Run> {
    const { client, actor } = this.options
    return client.run({
      id: runIdOf(config.configurable?.thread_id),
      actor: typeof actor === 'function' ? actor(config) : actor,
      signal: config.signal,
    })
  }

  threadAudience(config: Config): Promise<readonly string[]> {
    return audienceFrom(this.options.audience, config)
  }

  private async audienceOf(state: Values, config: Config, task: Pick<NodeOptions, 'audience' | 'toolAudience'>) {
    return [
      ...(await this.threadAudience(config)),
      ...(await audienceFrom(task.audience, state, config)),
      ...(await audienceOfRound(state, task.toolAudience)),
    ]
  }

  runNode(state: Values, config: Config, task: NodeTask): Promise<unknown> {
    const { inputs, warn, options } = this
    return forCaller(config, async (inherited) =>
      runNode(state, {
        ...task,
        run: await this.runOf(config),
        audience: [...inherited, ...(await this.audienceOf(state, config, task))],
        config,
        inputs,
        warn,
        noteEffects: options.noteEffects,
      }),
    )
  }

  runTools(tools: ToolRunner, state: Values, config: Config, task: Omit<NodeTask, 'body'>): Promise<unknown> {
    return this.supersteps.join(config, (siblings) =>
      forCaller(config, (inherited) =>
        this.runRound(tools, state, config, { ...task, role: 'tools', siblings }, inherited),
      ),
    )
  }

  private async runRound(
    tools: ToolRunner,
    state: Values,
    config: Config,
    task: Omit<NodeTask, 'body'>,
    inherited: readonly string[],
  ) {
    const { signal } = config
    const run = await this.runOf(config)
    await this.awaitAborted(run)
    const round = new ToolRound(tools, run, this.options.noteEffects ?? false)
    const reportNotFound = task.reportNotFound ?? this.options.reportNotFound
    const { inputs, warn } = this
    const recordEffects = () =>
      this.runOf({ ...config, signal: undefined }).then((unaborted) => round.recordEffects(unaborted), ignore)
    const audience = [...inherited, ...(await this.audienceOf(state, config, task))]
    const work = runNode(state, { ...task, run, audience, config, inputs, warn, reportNotFound, body: round.body })
      .catch(async (error) => {
        if (denialIn(error) && !signal?.aborted) await recordEffects()
        throw error
      })
      // After an abort LangGraph drops even a result.
      .finally(() => signal?.aborted && recordEffects())
    const noteAbort = () => this.aborted.set(work, run.id)
    signal?.addEventListener('abort', noteAbort)
    try {
      return await work
    } finally {
      signal?.removeEventListener('abort', noteAbort)
      this.aborted.delete(work)
    }
  }

  /** LangGraph throws a node's denial without waiting for the nodes beside it. */
  private async awaitAborted(run: Run): Promise<void> {
    await Promise.allSettled([...this.aborted].filter(([, id]) => id === run.id).map(([work]) => work))
  }

  async repair(graph: Graph, config: Config, error: unknown): Promise<Rewind> {
    const denial = denialIn(error)
    if (!denial) throw error
    const run = await this.runOf(config)
    await this.awaitAborted(run)
    return rewind(run, graph, config, denial, this.options.noteEffects ?? false)
  }

  async check(
    graph: Graph,
    config: Config,
    options: CheckOptions = {},
    untraced: readonly string[] = [],
  ): Promise<Decision> {
    const audience = [...(await this.threadAudience(config)), ...(await audienceFrom(options.audience))]
    return checkThread(await this.runOf(config), graph, config, { inputs: this.inputs, untraced, audience })
  }

  async staleMessages(graph: Graph, config: Config, options: StaleOptions = {}): Promise<BaseMessage[]> {
    const run = await this.runOf(config)
    await this.awaitAborted(run)
    return staleMessages(run, graph, config, {
      ...options,
      audience: [...(await this.threadAudience(config)), ...(await audienceFrom(options.audience))],
      noteEffects: options.noteEffects ?? this.options.noteEffects,
    })
  }
}
