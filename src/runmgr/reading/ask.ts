import type { Asker, Reading, Wanted } from '../../extension/reader.js'
import { type Reason, type Source, sourceKey } from '../../protocol/shapes.js'
import type { Scope } from '../../store/queries/scope.js'
import type { Call } from '../call.js'

export const GATE_TOO_LARGE: Reason = {
  code: 'limit_exceeded',
  detail: 'The sources together are over the limit of 64 MiB.',
}

const NOT_ANSWERED: Reading = { ok: false, code: 'provider_invalid', detail: 'The source was not read.' }

export interface Answers {
  of(source: Source): Reading
  overLimit: boolean
  /** Frees the content early. It is freed anyway when the call ends. */
  release(): void
}

/** The provider is asked blind: this is all that it learns. */
export const askerOf = ({ project, actor, id }: Scope): Asker => ({ project, actor, run: id })

/** Reads each distinct source once, with its content if any entry wants that. */
export async function askProviders(call: Call, scope: Scope, wanted: readonly Wanted[]): Promise<Answers> {
  const distinct = new Map<string, Wanted>()
  for (const source of wanted) {
    const key = sourceKey(source)
    if (!distinct.get(key)?.content) distinct.set(key, source)
  }
  call.weight ??= distinct.size
  if (distinct.size === 0) return { of: () => NOT_ANSWERED, overLimit: false, release() {} }
  const {
    readings,
    overLimit,
    release: giveBack,
  } = await call.reader.read(askerOf(scope), [...distinct.values()], call.deadline.signal)
  const byKey = new Map<string, Reading | undefined>()
  for (const key of distinct.keys()) byKey.set(key, readings[byKey.size])
  const release = () => {
    giveBack()
    byKey.clear()
  }
  call.cleanups.push(release)
  return { of: (source) => byKey.get(sourceKey(source)) ?? NOT_ANSWERED, overLimit, release }
}
