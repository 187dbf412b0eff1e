// Runs a node's own code, with a config in which each of LangGraph's other ways to state leads through the step.
import { AsyncLocalStorageProviderSingleton } from '@langchain/core/singletons'
import { inStep } from '../../client/adapter.js'
import type { OpenStep } from '../../client/index.js'
import { withCaller } from './caller.js'
import { type Config, scratchpadOf, type Values, withConfigurable } from './engine.js'
import type { SavedState } from './saved-state.js'
import { GatedStore } from './store.js'

export type Body = (state: Values, config: Config) => unknown

export interface Surroundings {
  step: OpenStep
  saved: SavedState
  /** Gets what `pushMessage` writes. */
  pushed: [string, unknown][]
  /** Gets the audience of each tool call that needed a step of its own. */
  toolAudience: readonly string[]
  warn(message: string): void
}

const CACHE_IGNORED =
  'The cachePolicy of a task in a gated node is ignored, since a hit would pass no gate. Keep a handle from run.step instead, and pass it to run.use.'

function gatedConfig(config: Config, { step, saved, pushed, warn }: Surroundings): Config {
  const { __pregel_checkpointer: saver, __pregel_call: call, __pregel_send: send } = config.configurable ?? {}
  const gated = withConfigurable(config, {
    ...(saver && { __pregel_checkpointer: saved.checkpointer(saver) }),
    ...(call && { __pregel_call: saved.call(call, () => warn(CACHE_IGNORED)) }),
    __pregel_stream: saved.caches.stream(config.configurable?.__pregel_stream),
    __pregel_send(writes: [string, unknown][]) {
      const isInternal = ([key]: [string, unknown]) => key.startsWith('__')
      pushed.push(...writes.filter((write) => !isInternal(write)))
      send(writes.filter(isInternal))
    },
  })
  return { ...gated, ...(config.store && { store: new GatedStore(config.store, step) }) }
}

export async function runBody(body: Body, view: Values, config: Config, around: Surroundings): Promise<unknown> {
  const scratchpad = scratchpadOf(config)
  const { currentTaskInput } = scratchpad
  // `getCurrentTaskInput` would give the keys that `reads` leaves out.
  scratchpad.currentTaskInput = view
  try {
    const result = await inStep(around.step, () => {
      const gated = withCaller(gatedConfig(config, around), around.toolAudience)
      return AsyncLocalStorageProviderSingleton.runWithConfig(gated, () => body(view, gated))
    })
    around.saved.caches.assertNoHit()
    return result
  } finally {
    if (scratchpad.currentTaskInput === view) scratchpad.currentTaskInput = currentTaskInput
  }
}
