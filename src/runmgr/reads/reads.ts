import type { Fact, Receipt } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Item, Reply, Source } from '../../protocol/types.js'
import { wasOffered } from '../../store/queries/attempts.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { StepRow } from '../../store/queries/steps.js'
import { runChecks } from '../gate/run-checks.js'
import type { RequestContext } from '../request/context.js'
import { nextRecord, requireAttempt, requireOpen, requireRun, requireStep } from '../request/find.js'
import { matchOf } from '../runs/manifest.js'
import { askerOf } from './ask.js'
import { type Fetched, fetchedNothing, fetchSources } from './fetch.js'
import { handOut } from './hand-out.js'

/** Search results are only hints: each is authorised and read like any other source. */
async function search(
  context: RequestContext,
  runState: RunState,
  query: { provider: string; goal: string; limit: number },
): Promise<Fetched> {
  const standing = runChecks(runState)
  if (standing.length > 0) return fetchedNothing(...standing)
  const hints = await context.reader.search(askerOf(runState), query, context.deadline.signal)
  if (!hints.ok) return fetchedNothing({ code: hints.code, detail: hints.detail })
  return fetchSources(context, runState, hints.candidates.slice(0, query.limit), hints.references)
}

export async function resolve(
  context: RequestContext,
  runId: string,
  request: Parsed<'resolve'>,
): Promise<Reply<'resolve'>> {
  const runState = await requireRun(context, runId)
  const fetched = await ('sources' in request
    ? fetchSources(context, runState, request.sources)
    : search(context, runState, request))
  return handOut(context, {
    action: 'resolve',
    runState,
    step: undefined,
    fetched,
    partial: true,
    grant: ({ items, references, rejected }) => ({ facts: [], result: { items, references, rejected } }),
  })
}

function recordSeen(context: RequestContext, step: StepRow, items: Item[], attempt?: string): Fact[] {
  const receipts = items.map(({ provider, id, revision, sourceHash, inputSha256, range }): Receipt => {
    return {
      kind: attempt ? 'evidence' : 'read',
      match: matchOf(context, provider),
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

export async function read(
  context: RequestContext,
  stepId: string,
  { sources, partial }: Parsed<'read'>,
): Promise<Reply<'read'>> {
  const { runState, step } = await requireStep(context, stepId)
  return handOut(context, {
    action: 'read',
    runState,
    step: requireOpen(step, runState),
    fetched: await fetchSources(context, runState, sources),
    partial,
    grant: ({ items, rejected }, current) => ({
      facts: recordSeen(context, current, items),
      result: { items, rejected },
    }),
  })
}

export async function openEvidence(
  context: RequestContext,
  attemptId: string,
  source: Source,
): Promise<Reply<'evidence'>> {
  const { runState, step, attempt } = await requireAttempt(context, attemptId)
  const detail = 'Neither this attempt nor an earlier one of its step offered the source.'
  const notOffered: Fetched = { ...fetchedNothing(), rejected: [{ code: 'reference_not_offered', source, detail }] }
  return handOut(context, {
    action: 'evidence',
    runState,
    step: requireOpen(step, runState),
    fetched: (await wasOffered(context.store.reader, attempt, source))
      ? await fetchSources(context, runState, [source])
      : notOffered,
    partial: false,
    grant: ({ items }, current) => ({
      facts: recordSeen(context, current, items, attempt.uid),
      result: { item: items[0] as Item },
    }),
  })
}
