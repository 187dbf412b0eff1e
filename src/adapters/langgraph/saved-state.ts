// State that outlives a try of a node: the checkpoints of an inner graph, and the results of `task`. What was read
// is recorded before such state is saved, and the try that loads it takes on the lineage of those that saved it.
import type { BaseCheckpointSaver, CheckpointTuple } from '@langchain/langgraph'
import type { OpenStep, StepRecord } from '../../client/index.js'
import { CacheWatch } from './cache-watch.js'
import { type Config, nodeOf, nodeOfStep, stepNameOf, taskIdOf } from './engine.js'

/** The key in a checkpoint's metadata that names the step in which it was saved. */
const SAVED_BY = 'source_recheck_step'

type Body = (...args: unknown[]) => unknown
type Call = (body: Body, name: string, input: unknown, options?: { cache?: unknown }) => Promise<unknown>

export class SavedState {
  readonly caches = new CacheWatch()
  private readonly inherited = new Map<string, Promise<unknown>>()

  constructor(
    private readonly step: OpenStep,
    /** The steps of the run from before this one. */
    private readonly earlier: readonly StepRecord[],
    private readonly config: Config,
  ) {}

  get hasInherited(): boolean {
    return this.inherited.size > 0
  }

  private async inherit(ids: readonly string[]): Promise<void> {
    const added = [...new Set(ids)].filter((id) => id !== this.step.id && !this.inherited.has(id))
    if (added.length > 0) {
      const gate = this.step.gate(
        added.map((stepId) => ({ stepId, unfinished: true })),
        { consumer: 'resume' },
      )
      for (const id of added) this.inherited.set(id, gate)
    }
    await Promise.all(ids.map((id) => this.inherited.get(id)))
  }

  private triesOf(name: string | undefined): string[] {
    return this.earlier.filter((step) => step.name === name).map(({ id }) => id)
  }

  /** Any try of a task may have added writes to its checkpoint. */
  private saversOf({ config, metadata }: CheckpointTuple): string[] {
    const stamp: unknown = metadata && Reflect.get(metadata, SAVED_BY)
    const stamped = typeof stamp === 'string' ? [stamp] : []
    if (String(config.configurable?.checkpoint_ns).includes(taskIdOf(this.config))) {
      return [...stamped, ...this.triesOf(stepNameOf(this.config))]
    }
    // The inner graph keeps its state from one task to the next.
    const node = this.earlier.filter(
      ({ name, status }) => nodeOfStep(name) === nodeOf(this.config) && status !== 'discarded',
    )
    const task = this.earlier.find(({ id }) => id === stamp)?.name
    return [...stamped, ...node.filter(({ name }) => stamped.length === 0 || name === task).map(({ id }) => id)]
  }

  private async load<T extends CheckpointTuple | undefined>(tuple: T): Promise<T> {
    if (tuple) await this.inherit(this.saversOf(tuple))
    for (const [taskId, channel] of tuple?.pendingWrites ?? []) {
      if (!['__error__', '__interrupt__', '__resume__'].includes(channel)) this.caches.noteDone(taskId)
    }
    return tuple
  }

  private async beforeSaving(): Promise<void> {
    await this.step.flush()
    this.caches.assertNoHit()
  }

  checkpointer(saver: BaseCheckpointSaver): BaseCheckpointSaver {
    const load = this.load.bind(this)
    const gated: Partial<BaseCheckpointSaver> = {
      getTuple: async (config) => load(await saver.getTuple(config)),
      get: async (config) => (await load(await saver.getTuple(config)))?.checkpoint,
      async *list(config, options) {
        for await (const tuple of saver.list(config, options)) yield await load(tuple)
      },
      put: async (config, checkpoint, metadata, versions) => {
        await this.beforeSaving()
        return saver.put(config, checkpoint, { [SAVED_BY]: this.step.id, ...metadata } as typeof metadata, versions)
      },
      putWrites: async (...args) => {
        await this.beforeSaving()
        return saver.putWrites(...args)
      },
    }
    return new Proxy(saver, {
      get(target, key) {
        const member: unknown = Reflect.get(Object.hasOwn(gated, key) ? gated : target, key)
        return typeof member === 'function' && key !== 'constructor' ? member.bind(target) : member
      },
    })
  }

  /** `task` answers from the writes of an earlier try without running its body. */
  call(call: Call, onCache: () => void): Call {
    return async (body, name, input, options) => {
      let hasRun = false
      const flushing: Body = async (...args) => {
        hasRun = true
        try {
          return await body(...args)
        } finally {
          await this.step.flush()
        }
      }
      if (options?.cache) onCache()
      try {
        return await call(flushing, name, input, { ...options, cache: undefined })
      } finally {
        if (!hasRun) await this.inherit(this.triesOf(stepNameOf(this.config)))
      }
    }
  }
}
