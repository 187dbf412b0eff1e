// The tool nodes of one superstep, as when an agent sends each call to a task of its own. Each needs the others' edits.
import type { BaseCheckpointSaver } from '@langchain/langgraph'
import type { Use } from '../../client/index.js'
import type { Config } from './engine.js'
import { lineageIn } from './lineage.js'

export interface Siblings {
  add(stepId: string): void
  uses(): Promise<Use[]>
}

/** The tasks that had finished when the superstep was paused. */
async function finishedBefore({ configurable = {} }: Config): Promise<string[]> {
  const saver: BaseCheckpointSaver | undefined = configurable.__pregel_checkpointer
  const checkpoint_ns = String(configurable.checkpoint_ns).split('|').slice(0, -1).join('|')
  const checkpoint_id: unknown = configurable.checkpoint_map?.[checkpoint_ns]
  if (!saver || !checkpoint_id) return []
  const tuple = await saver.getTuple({
    configurable: { thread_id: configurable.thread_id, checkpoint_ns, checkpoint_id },
  })
  const writes = (tuple?.pendingWrites ?? []).filter(([, channel]) => channel === 'lineage')
  return writes.flatMap(([, , lineage]) => lineageIn({ lineage })).map(({ step }) => step)
}

export class Supersteps {
  private readonly running = new Map<string, { tasks: number; steps: string[] }>()

  async join<T>(config: Config, work: (siblings: Siblings) => Promise<T>): Promise<T> {
    const { thread_id, checkpoint_map } = config.configurable ?? {}
    const key = JSON.stringify([thread_id, checkpoint_map ?? crypto.randomUUID()])
    const group = this.running.get(key) ?? { tasks: 0, steps: [] }
    this.running.set(key, group)
    group.tasks++
    try {
      return await work({
        add: (stepId) => group.steps.push(stepId),
        uses: async () =>
          [...new Set([...(await finishedBefore(config)), ...group.steps])].map((stepId) => ({
            stepId,
            unfinished: true,
          })),
      })
    } finally {
      if (--group.tasks === 0) this.running.delete(key)
    }
  }
}
