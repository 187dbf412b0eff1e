// Reads sources in order to hand them out.
import type { Content, Wanted } from '../../extension/reader.js'
import { limits } from '../../protocol/limits.js'
import { isRetryable } from '../../protocol/reasons.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Item, Reason, Ref, Source } from '../../protocol/types.js'
import type { RunState } from '../../store/queries/run-state.js'
import { revokedAmong, runChecks, SOURCE_REVOKED } from '../gate/run-checks.js'
import type { RequestContext } from '../request/context.js'
import { matchOf } from '../runs/manifest.js'
import { type Answers, askProviders, GATE_TOO_LARGE } from './ask.js'
import { askForAll } from './audience.js'
import { Excerpts } from './excerpt.js'

export interface Fetched {
  items: Item[]
  /** Sources of which only the right to read was checked. */
  references: Source[]
  /** What failed for one entry. */
  rejected: Reason[]
  /** What fails the whole call. */
  failed: Reason[]
}

export const fetchedNothing = (...failed: Reason[]): Fetched => ({ items: [], references: [], rejected: [], failed })

export const bare = ({ provider, id }: Source): Source => ({ provider, id })

/** Asks for the sources that are not revoked. Those that are read as revoked. */
export async function askUnlessRevoked(
  context: RequestContext,
  runState: RunState,
  wanted: Wanted[],
  ask = askProviders,
): Promise<Answers> {
  const revoked = await revokedAmong(context.store.reader, runState, wanted)
  const answers = await ask(
    context,
    runState,
    wanted.filter((source) => !revoked.has(sourceKey(source))),
  )
  return {
    ...answers,
    of: (source) => (revoked.has(sourceKey(source)) ? { ok: false, ...SOURCE_REVOKED } : answers.of(source)),
  }
}

export async function fetchSources(
  context: RequestContext,
  runState: RunState,
  refs: Ref[],
  references: Source[] = [],
): Promise<Fetched> {
  const standing = runChecks(runState)
  if (standing.length > 0) return fetchedNothing(...standing)
  const wanted = [
    ...refs.map((ref) => ({ ...bare(ref), content: true })),
    ...references.map((source) => ({ ...bare(source), content: false })),
  ]
  const answers = await askUnlessRevoked(context, runState, wanted, askForAll)
  if (answers.overLimit) return fetchedNothing(GATE_TOO_LARGE)
  const fetched = fetchedNothing()
  return takeItems(context, answers, refs, references, fetched).catch((error) => {
    if (error instanceof DeadlinePassed) return { ...fetched, failed: [context.deadline.reason] }
    throw error
  })
}

class DeadlinePassed extends Error {}

async function takeItems(
  context: RequestContext,
  answers: Answers,
  refs: Ref[],
  references: Source[],
  fetched: Fetched,
): Promise<Fetched> {
  async function pause() {
    await context.deadline.pause()
    if (context.deadline.passed) throw new DeadlinePassed()
  }
  const bySource = new Map<Content, Excerpts>()
  let bytes = 0
  for (const [index, ref] of [...refs, ...references].entries()) {
    const reading = answers.of(ref)
    const refusals = reading.ok ? answers.refusalsOf?.(ref) : [{ code: reading.code, detail: reading.detail }]
    if (!reading.ok || refusals?.length) {
      for (const each of refusals ?? [])
        fetched[isRetryable(each) ? 'failed' : 'rejected'].push({ ...each, source: bare(ref) })
    } else if (index >= refs.length) {
      fetched.references.push(bare(ref))
    } else if (reading.content) {
      const { content } = reading
      const excerpts = bySource.get(content) ?? new Excerpts(content, matchOf(context, ref.provider), pause)
      bySource.set(content, excerpts)
      await pause()
      const part = await excerpts.take(ref)
      if ('code' in part) fetched.rejected.push(part)
      else fetched.items.push(part.item)
      bytes += 'code' in part ? 0 : part.byteLength
      if (bytes > limits.maxGateBytes) return fetchedNothing(GATE_TOO_LARGE)
    }
  }
  for (const excerpts of bySource.values()) await excerpts.addPassages()
  return fetched
}
