import type { Fact, Receipt } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Item, Reply, Source } from '../../protocol/types.js'
import { wasOffered } from '../../store/queries/attempts.js'
import type { Scope } from '../../store/queries/scope.js'
import type { StepRow } from '../../store/queries/steps.js'
import type { Call } from '../call.js'
import { nextRecord, requireAttempt, requireOpen, requireRun, requireStep } from '../find.js'
import { matchOf } from '../manifest.js'
import { standingReasons } from '../standing.js'
import { askerOf } from './ask.js'
import { type Fetched, fetchedNothing, fetchSources } from './fetch.js'
import { handOut } from './hand-out.js'

/** Search results are only hints: each is authorised and read like any other source. */
async function search(
  call: Call,
  scope: Scope,
  query: { provider: string; goal: string; limit: number },
): Promise<Fetched> {
  const standing = standingReasons(scope)
  if (standing.length > 0) return fetchedNothing(...standing)
  const hints = await call.reader.search(askerOf(scope), query, call.deadline.signal)
  if (!hints.ok) return fetchedNothing({ code: hints.code, detail: hints.detail })
  return fetchSources(call, scope, hints.candidates.slice(0, query.limit), hints.references)
}

export async function resolve(call: Call, runId: string, request: Parsed<'resolve'>): Promise<Reply<'resolve'>> {
  const scope = await requireRun(call, runId)
  const fetched = await ('sources' in request
    ? fetchSources(call, scope, request.sources)
    : search(call, scope, request))
  return handOut(call, {
    action: 'resolve',
    scope,
    step: undefined,
    fetched,
    partial: true,
    grant: ({ items, references, rejected }) => ({ facts: [], result: { items, references, rejected } }),
  })
}

function recordSeen(call: Call, step: StepRow, items: Item[], attempt?: string): Fact[] {
  const receipts = items.map(({ provider, id, revision, sourceHash, inputSha256, range }): Receipt => {
    return {
      kind: attempt ? 'evidence' : 'read',
      match: matchOf(call, provider),
      provider,
      id,
      revision,
      sourceHash,
      inputSha256,
      range,
    }
  })
  return receipts.length > 0 ? [{ kind: 'step.read', ...nextRecord(step), attempt, receipts }] : []
}

export async function read(call: Call, stepId: string, { sources, partial }: Parsed<'read'>): Promise<Reply<'read'>> {
  const { scope, step } = await requireStep(call, stepId)
  return handOut(call, {
    action: 'read',
    scope,
    step: requireOpen(step, scope),
    fetched: await fetchSources(call, scope, sources),
    partial,
    grant: ({ items, rejected }, current) => ({ facts: recordSeen(call, current, items), result: { items, rejected } }),
  })
}

export async function openEvidence(call: Call, attemptId: string, source: Source): Promise<Reply<'evidence'>> {
  const { scope, step, attempt } = await requireAttempt(call, attemptId)
  const detail = 'Neither this attempt nor an earlier one of its step offered the source.'
  const notOffered: Fetched = { ...fetchedNothing(), rejected: [{ code: 'reference_not_offered', source, detail }] }
  return handOut(call, {
    action: 'evidence',
    scope,
    step: requireOpen(step, scope),
    fetched: (await wasOffered(call.store.reader, attempt, source))
      ? await fetchSources(call, scope, [source])
      : notOffered,
    partial: false,
    grant: ({ items }, current) => ({
      facts: recordSeen(call, current, items, attempt.uid),
      result: { item: items[0] as Item },
    }),
  })
}
