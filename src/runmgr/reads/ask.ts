import type { Asker, Reading, Wanted } from '../../extension/reader.js'
import type { Reason, Source } from '../../protocol/types.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { RequestContext } from '../request/context.js'

export const GATE_TOO_LARGE: Reason = {
  code: 'limit_exceeded',
  detail: 'The sources together are over the limit of 64 MiB.',
}

const NOT_ANSWERED: Reading = { ok: false, code: 'provider_invalid', detail: 'The source was not read.' }

export interface Answers {
  of(source: Source): Reading
  /** Why members of the audience may not see a source that the actor has read. */
  refusalsOf?(source: Source): Reason[]
  overLimit: boolean
  /** Frees the content early. It is freed anyway when the call ends. */
  release(): void
}

/** The provider is asked blind: this is all that it learns. */
export const askerOf = ({ project, actor, id }: RunState): Asker => ({ project, actor, run: id })

/** Reads each distinct source once, with its content if any entry wants that. */
export async function askProviders(
  context: RequestContext,
  runState: RunState,
  wanted: readonly Wanted[],
): Promise<Answers> {
  // Two maps, since a key made of both names would have to be built and hashed for each look-up.
  const places = new Map<string, Map<string, number>>()
  const distinct: Wanted[] = []
  for (const source of wanted) {
    const ofProvider = places.get(source.provider) ?? new Map<string, number>()
    const place = ofProvider.get(source.id) ?? distinct.length
    places.set(source.provider, ofProvider.set(source.id, place))
    if (!distinct[place]?.content) distinct[place] = source
  }
  context.weight ??= distinct.length
  if (distinct.length === 0) return { of: () => NOT_ANSWERED, overLimit: false, release() {} }
  const held = await context.reader.read(askerOf(runState), distinct, context.deadline.signal)
  const { readings, overLimit } = held
  const release = () => {
    if (readings.splice(0).length > 0) held.release()
  }
  context.cleanups.push(release)
  return { of: ({ provider, id }) => readings[places.get(provider)?.get(id) ?? -1] ?? NOT_ANSWERED, overLimit, release }
}
