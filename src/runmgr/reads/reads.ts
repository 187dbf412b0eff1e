import type { Fact, Receipt } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Item, Reply, Source } from '../../protocol/types.js'
import { wasOffered } from '../../store/queries/attempts.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { StepRow } from '../../store/queries/steps.js'
import { runChecks } from '../gate/run-checks.js'
import type { RequestContext } from '../request/context.js'
import { assertOpen, nextRecord, requireState } from '../request/find.js'
import { audienceText } from '../request/members.js'
import { matchOf } from '../runs/manifest.js'
import { askerOf } from './ask.js'
import { type Fetched, fetchedNothing, fetchSources } from './fetch.js'
import { handOut } from './hand-out.js'

/** Search results are only hints: each is authorised and read like any other source. */
async function search(
  context: RequestContext,
  state: RunState,
  query: { provider: string; goal: string; limit: number },
): Promise<Fetched> {
  const reasons = runChecks(state)
  if (reasons.length > 0) return fetchedNothing(...reasons)
  const hints = await context.reader.search(askerOf(state), query, context.deadline.signal)
  if (!hints.ok) return fetchedNothing({ code: hints.code, detail: hints.detail })
  return fetchSources(context, state, hints.candidates.slice(0, query.limit), hints.references)
}

export async function resolve(
  context: RequestContext,
  runId: string,
  request: Parsed<'resolve'>,
): Promise<Reply<'resolve'>> {
  const state = await requireState(context, { run: runId, audience: audienceText(request.audience) })
  const fetched = await ('sources' in request
    ? fetchSources(context, state, request.sources)
    : search(context, state, request))
  return handOut(context, {
    action: 'resolve',
    state,
    fetched,
    partial: true,
    grant: ({ items, references, rejected }) => ({ facts: [], result: { items, references, rejected } }),
  })
}

function recordSeen(context: RequestContext, step: StepRow, items: Item[], attempt?: string): Fact[] {
  const kind = attempt ? 'evidence' : 'read'
  const receipts = items.map(({ provider, id, revision, sourceHash, inputSha256, range, passage }): Receipt => {
    return { kind, match: matchOf(context, provider), provider, id, revision, sourceHash, inputSha256, range, passage }
  })
  return receipts.length > 0 ? [{ kind: 'step.read', ...nextRecord(step), attempt, receipts }] : []
}

export async function read(
  context: RequestContext,
  stepId: string,
  { sources, partial }: Parsed<'read'>,
): Promise<Reply<'read'>> {
  const state = await requireState(context, { step: stepId })
  assertOpen(state)
  return handOut(context, {
    action: 'read',
    state,
    fetched: await fetchSources(context, state, sources),
    partial,
    grant: ({ items, rejected }, { step }) => ({
      facts: recordSeen(context, step, items),
      result: { items, rejected },
    }),
  })
}

export async function openEvidence(
  context: RequestContext,
  attemptId: string,
  source: Source,
): Promise<Reply<'evidence'>> {
  const state = await requireState(context, { attempt: attemptId })
  assertOpen(state)
  const { attempt } = state
  const detail = 'Neither this attempt nor an earlier one of its step offered the source.'
  const notOffered: Fetched = { ...fetchedNothing(), rejected: [{ code: 'reference_not_offered', source, detail }] }
  return handOut(context, {
    action: 'evidence',
    state,
    fetched: (await wasOffered(context.store.reader, attempt, source))
      ? await fetchSources(context, state, [source])
      : notOffered,
    partial: false,
    grant: ({ items }, { step }) => ({
      facts: recordSeen(context, step, items, attempt.uid),
      result: { item: items[0] as Item },
    }),
  })
}
