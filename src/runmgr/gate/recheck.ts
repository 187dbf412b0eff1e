import type { Reading, Wanted } from '../../extension/reader.js'
import { partOf } from '../../extension/reading/parts.js'
import { sha256 } from '../../protocol/digest.js'
import { limits } from '../../protocol/limits.js'
import { sourceKey } from '../../protocol/shapes.js'
import { type Link, type Recorded, selectLinks } from '../../store/queries/receipts.js'
import type { RunState } from '../../store/queries/run-state.js'
import { loadForSteps } from '../lineage/load.js'
import { type Answers, askProviders, GATE_TOO_LARGE } from '../reads/ask.js'
import type { RequestContext } from '../request/context.js'
import { compare, type Mismatch } from './compare.js'
import type { Coverage } from './coverage.js'

export interface Recheck {
  mismatches: Mismatch[]
  links: Link[]
}

const partKey = (source: Recorded): string => `${source.rangeStart} ${source.rangeEnd} ${sourceKey(source)}`

/** Many origins answer "missing" for what they hide. */
const mayBeHidden = (reading: Reading): boolean =>
  !reading.ok && reading.code === 'source_missing' && !reading.isRightConfirmed

/** Hashes each distinct range once, for sources that are otherwise unchanged. */
async function hashParts(
  { deadline }: RequestContext,
  recorded: Recorded[],
  answers: Answers,
): Promise<Map<string, string | undefined>> {
  const hashes = new Map<string, string | undefined>()
  for (const source of recorded) {
    const { rangeStart: start, rangeEnd: end } = source
    if (start === null || end === null || hashes.has(partKey(source))) continue
    const reading = answers.of(source)
    if (!reading.ok || reading.content?.sourceHash !== source.sourceHash) continue
    await deadline.pause()
    if (deadline.passed) break
    const part = partOf(reading.content, { start, end })
    hashes.set(partKey(source), part && sha256(part))
  }
  return hashes
}

/** Reads every covered source that is not revoked, as the run's actor, and compares each recorded version. */
export async function recheck(
  context: RequestContext,
  runState: RunState,
  coverage: Coverage,
  revoked: Set<string>,
): Promise<Recheck> {
  if (coverage.sources.size > limits.maxGateSources) {
    return {
      mismatches: [{ code: 'limit_exceeded', detail: 'The lineage is over the limit of 10,000 distinct sources.' }],
      links: [],
    }
  }
  const recorded =
    revoked.size > 0 ? coverage.recorded.filter((source) => !revoked.has(sourceKey(source))) : coverage.recorded
  // The stricter of the recorded and the current mode applies.
  const isExact = ({ sourceHash, matchMode, provider }: Recorded) =>
    sourceHash !== null &&
    (matchMode === 'exact' || context.reader.settings(context.project, provider)?.match !== 'access')
  const wanted = recorded.map(
    (source): Wanted => ({ provider: source.provider, id: source.id, content: isExact(source) }),
  )
  const answers = await askProviders(context, runState, wanted)
  const partHashes = await hashParts(context, recorded, answers)
  const mismatches: Mismatch[] = answers.overLimit ? [GATE_TOO_LARGE] : []
  for (const source of recorded) {
    const reading = answers.of(source)
    const isWhole = source.rangeStart === null
    const partHash = isWhole ? (source.sourceHash ?? undefined) : partHashes.get(partKey(source))
    const mismatch = compare(source, { reading, isExact: isExact(source), partHash })
    const ranOutOfTime = mismatch?.code === 'excerpt_not_found' && !partHashes.has(partKey(source))
    if (mismatch) mismatches.push(ranOutOfTime ? context.deadline.reason : mismatch)
  }
  const maybeHidden = new Set(
    mismatches.length > 0 ? recorded.filter((source) => mayBeHidden(answers.of(source))).map(sourceKey) : [],
  )
  answers.release()
  // Read after the sources, so that an edit which a parallel step has just made is already announced.
  const needsLinks = mismatches.some(({ change }) => change)
  const links = needsLinks ? await loadForSteps(selectLinks, context.store.reader, coverage.steps) : []
  // Someone else's deletion does not show that this actor ever had the right to the source.
  const counts = (link: Link) =>
    link.toHash !== null || link.actor === runState.actor || !maybeHidden.has(sourceKey(link))
  return { mismatches, links: links.filter(counts) }
}
