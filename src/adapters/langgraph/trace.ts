// What a node may see of its input, and the steps behind that.
import type { Handle } from '../../client/index.js'
import { isRecord } from '../shared/values.js'
import { channelOf } from './channels.js'
import { digest, piecesOf } from './digest.js'
import { type Config, isSent, nodeOf, readChannel, type Values } from './engine.js'
import { type Lineage, lineageIn } from './lineage.js'
import { Provenance } from './provenance.js'

export interface Sight {
  config: Config
  inputs: readonly string[]
  reads?: readonly string[] | undefined
  /** The engine's own bookkeeping: keys that hold no text, and have no lineage. */
  untraced?: readonly string[]
  /** The keys whose values no conditional edge has built, although the node got them in a `Send`. */
  notBuilt?: readonly string[] | undefined
}

const distinct = (handles: readonly Handle[]) => [...new Map(handles.map((handle) => [handle.step, handle])).values()]

function lineageOf(state: unknown): Lineage {
  if (isRecord(state) && Array.isArray(state.lineage)) return state.lineage
  throw new TypeError(
    'The state has no `lineage`. Add ...LineageAnnotation.spec to it, and pass `lineage` on in each Send.',
  )
}

/**
 * A conditional edge is no step, and may have built a `Send`'s arguments from anything in the state. So an argument
 * depends on the keys that hold it, or on all keys if none does.
 */
function behindSend(args: readonly unknown[], lineage: Lineage, { config, inputs }: Sight): Handle[] {
  const sent = new Provenance(lineage)
  const built = args.filter((value) => !sent.wasWritten(null, digest(value)))
  if (built.length === 0) return []
  const current = new Provenance(lineageIn({ lineage: readChannel(config, 'lineage') }))
  const state = [...new Set([...sent.keys(), ...inputs])].map((key) => {
    const value = readChannel(config, key)
    return { key, value, digests: new Set([value, ...piecesOf(value)].map(digest)) }
  })
  const origins = built.map(digest).flatMap((hash) => {
    const holding = state.filter(({ digests }) => digests.has(hash))
    return holding.length > 0 ? holding : state
  })
  const steps = new Set(lineage.map(({ step }) => step))
  const handles = [...new Set(origins)].flatMap(({ key, value }) => {
    const channel = channelOf(config, key)
    const writers = sent.writers(key).map(({ handle }) => handle)
    // A node beside the edge's own has changed the key, so the value that the edge saw is gone.
    if (current.writers(key).at(-1)?.handle.step !== writers.at(-1)?.step && channel !== 'messages') return writers
    return [...sent.usesOf(key, value, inputs.includes(key), channel), ...sent.reducedInto(key, value, channel)]
  })
  return handles.filter(({ step }) => steps.has(step))
}

export function trace(state: Values, sight: Sight) {
  const { config, inputs, reads, untraced = [], notBuilt = [] } = sight
  const lineage = lineageOf(state)
  const provenance = new Provenance(lineage)
  const given = Object.entries(state).filter(([key]) => key !== 'lineage' && (reads?.includes(key) ?? true))
  const seen = given.filter(([key]) => !untraced.includes(key))
  const found = distinct(
    seen.flatMap(([key, value]) => provenance.usesOf(key, value, inputs.includes(key), channelOf(config, key))),
  )
  const uses = distinct([
    ...found,
    ...seen.flatMap(([key, value]) => provenance.handedOn(key, value)),
    ...seen.flatMap(([key, value]) => provenance.reducedInto(key, value, channelOf(config, key))),
    ...(isSent(config)
      ? behindSend(
          seen.filter(([key]) => !notBuilt.includes(key)).map(([, value]) => value),
          lineage,
          sight,
        )
      : []),
  ])
  const steps = new Set(uses.map(({ step }) => step))
  const fingerprint = (entries: typeof seen, handles: Handle[]) =>
    digest([nodeOf(config), Object.fromEntries(entries), handles.map(({ step }) => step).sort()])
  return {
    view: Object.fromEntries(given),
    uses,
    used: lineage.filter(({ step }) => steps.has(step)),
    madeFrom: fingerprint(seen, uses),
    // Inputs are the approver's to change along with the answer. Stored pauses hold this hash, so it must stay as it is.
    paused: {
      paused: fingerprint(
        seen.filter(([key]) => !inputs.includes(key)),
        found,
      ),
    },
  }
}
