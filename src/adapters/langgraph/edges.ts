// A conditional edge is no step, but what it takes from the store may reach a node in a `Send`.
import { HumanMessage } from '@langchain/core/messages'
import type { Runnable } from '@langchain/core/runnables'
import { Send } from '@langchain/langgraph'
import type { Use } from '../../client/index.js'
import { isRecord } from '../shared/values.js'
import { digest, formsOf, isTyped } from './digest.js'
import { type Config, stepNameOf, withConfigurable } from './engine.js'
import type { Lineage, Write } from './lineage.js'
import type { Runner } from './runner.js'
import { GatedStore, isGatedStore, type StoreUser } from './store.js'
import { isSend } from './update.js'

type Route = (input: unknown, config: Config) => Promise<unknown>
type Packet = [channel: string, value: unknown]

/** No key of the state, and not `null`, since an argument also depends on the state that the edge saw. */
const RECALLED = '__recalled__'

/** Of a `Send`'s arguments, what would pass with no step. All else must still be traced to a node. */
function writesOf({ args }: Send, inputs: readonly string[]): Write[] {
  return Object.entries(isRecord(args) ? args : {}).flatMap(([key, value]) => {
    const texts = [value].flat().filter((each) => typeof each === 'string')
    const typed = [...formsOf(value).filter(isTyped), ...texts.map((text) => new HumanMessage(text))].map(digest)
    const hashes = inputs.includes(key) ? [digest(value), ...formsOf(value).map(digest), ...typed] : typed
    return hashes[0] ? [{ key: RECALLED, whole: hashes[0], pieces: [...new Set(hashes)] }] : []
  })
}

function carrying(send: Send, added: Lineage): Send {
  const { args } = send
  if (!(isRecord(args) && Array.isArray(args.lineage))) return send
  return Object.assign(new Send(send.node, {}), send, { args: { ...args, lineage: [...args.lineage, ...added] } })
}

function gatedRoute(route: Route, runner: Runner): Route {
  return async (input, config) => {
    // In a graph that a gated node runs, that node answers for the store.
    if (!config.store || isGatedStore(config.store)) return route(input, config)
    const recalled: Use[] = []
    const packets: Packet[] = []
    const edge: StoreUser = {
      // Not yet a gate: a route that is chosen by an item shows nothing of it.
      gate: async (uses) => recalled.push(...uses),
      async filter(uses) {
        const sorted = await (await runner.runOf(config)).filter(uses, {
          audience: await runner.threadAudience(config),
        })
        recalled.push(...sorted.fresh)
        return sorted
      },
    }
    const held = withConfigurable(config, { __pregel_send: (written: Packet[]) => packets.push(...written) })
    const result = await route(input, { ...held, store: new GatedStore(config.store, edge) })
    const sends = packets.map(([, value]) => value).filter(isSend)
    if (recalled.length === 0 || sends.length === 0) {
      config.configurable?.__pregel_send(packets)
      return result
    }
    const options = { uses: recalled, consumer: 'recall', audience: await runner.threadAudience(config) } as const
    const handle = await (await runner.runOf(config)).step(`${stepNameOf(config)}:edge`, options, () => ({
      writes: sends.flatMap((send) => writesOf(send, runner.inputs)),
    }))
    const added = [{ ...handle, superstep: String(config.configurable?.checkpoint_map?.['']) }]
    const sent = packets.map(([channel, value]) => [channel, isSend(value) ? carrying(value, added) : value])
    config.configurable?.__pregel_send([['lineage', added], ...sent])
    return result
  }
}

/** Among a node's writers, each conditional edge is a callable of this name, made anew for each compiled graph. */
export function gateEdges(writers: readonly Runnable[], runner: Runner): void {
  for (const edge of writers.filter(({ name }) => name === '<branch_run>')) {
    Object.assign(edge, { func: gatedRoute(Reflect.get(edge, 'func'), runner) })
  }
}
