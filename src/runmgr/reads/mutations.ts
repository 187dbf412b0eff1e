// Own edits that can't be announced by hash: the sources are read before and after, and what differs is linked.
import type { Observation } from '../../extension/reader.js'
import type { Fact, Standing } from '../../protocol/facts.js'
import { limits } from '../../protocol/limits.js'
import { isRetryable } from '../../protocol/reasons.js'
import type { Parsed } from '../../protocol/requests.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Reason, Reply, Source } from '../../protocol/types.js'
import { findMutation } from '../../store/queries/mutations.js'
import { newUid } from '../../store/uid.js'
import { revokedAmong, runChecks, SOURCE_REVOKED } from '../gate/run-checks.js'
import { LineageNotLoaded, overLimit, sourcesUnder } from '../lineage/load.js'
import type { RequestContext } from '../request/context.js'
import { assertOpen, nextRecord, notFound, requireState, runErased, type StepState } from '../request/find.js'
import { askerOf, GATE_TOO_LARGE } from './ask.js'
import { bare, type Fetched, fetchedNothing } from './fetch.js'
import { handOut } from './hand-out.js'
import { notWritable } from './writes.js'

interface Look {
  fetched: Fetched
  /** By `sourceKey`, for each of `fetched.references`. */
  standing: Map<string, Standing>
}

const refused = (reasons: Reason[]): Look => ({ fetched: fetchedNothing(...reasons), standing: new Map() })

/** Reads sources as they stand. `isGone` says which missing ones are taken as not existing, rather than rejected. */
async function look(
  context: RequestContext,
  state: StepState,
  sources: Source[],
  isGone: (missing: Observation) => boolean,
): Promise<Look> {
  const reasons = [...runChecks(state), ...sources.flatMap((source) => notWritable(context, source.provider, source))]
  if (sources.length > limits.maxGateSources) return refused([overLimit('10,000 distinct sources')])
  if (reasons.length > 0) return refused(reasons)
  const revoked = await revokedAmong(context.store.reader, state, sources)
  const probes = sources
    .filter((source) => !revoked.has(sourceKey(source)))
    .map((source) => ({ ...source, content: true, parts: [] }))
  const observed = await context.reader.observe(askerOf(state), probes, context.deadline.signal)
  if (observed.overLimit) return refused([GATE_TOO_LARGE])

  const { fetched, standing } = refused([])
  for (const source of sources) if (revoked.has(sourceKey(source))) fetched.rejected.push({ ...SOURCE_REVOKED, source })
  for (const [index, observation] of observed.observations.entries()) {
    const source = bare(probes[index] as Source)
    if (observation.ok || (observation.code === 'source_missing' && isGone(observation))) {
      const { sourceHash = null, writtenHash, revision } = (observation.ok && observation.digests) || {}
      standing.set(sourceKey(source), {
        ...source,
        hashes: writtenHash ? [sourceHash, writtenHash] : [sourceHash],
        revision,
      })
      fetched.references.push(source)
    } else {
      const reason = { code: observation.code, source, detail: observation.detail }
      fetched[isRetryable(reason) ? 'failed' : 'rejected'].push(reason)
    }
  }
  return { fetched, standing }
}

async function lookBefore(context: RequestContext, state: StepState, request: Parsed<'mutation'>): Promise<Look> {
  const lookAt = (sources: Source[]) =>
    look(context, state, [...new Map(sources.map((source) => [sourceKey(source), bare(source)])).values()], () => true)
  if ('sources' in request) return lookAt(request.sources)
  const reasons = notWritable(context, request.provider)
  if (reasons.length > 0) return refused(reasons)
  try {
    return await lookAt(
      (await sourcesUnder(context, state.step)).filter(({ provider }) => provider === request.provider),
    )
  } catch (error) {
    if (error instanceof LineageNotLoaded) return refused([error.reason])
    throw error
  }
}

export async function startMutation(
  context: RequestContext,
  stepId: string,
  request: Parsed<'mutation'>,
): Promise<Reply<'mutation'>> {
  const state = await requireState(context, { step: stepId })
  assertOpen(state)
  const { fetched, standing } = await lookBefore(context, state, request)
  const id = `mut_${newUid()}`
  return handOut(context, {
    action: 'mutation',
    state,
    fetched,
    partial: false,
    grant: ({ references }, { step }) => ({
      facts: [{ kind: 'mutation.started', ...nextRecord(step), mutation: id, sources: [...standing.values()] }],
      result: { mutation: { id, step: step.id, sources: references } },
    }),
  })
}

/** Another request has ended the mutation since this one read it. */
class EndedMeanwhile extends Error {}

export async function endMutation(context: RequestContext, id: string): Promise<Reply<'endedMutation'>> {
  const { store, project } = context
  const mutation = (await findMutation(store.reader, project, id)) ?? (await notFound(context, 'mutation'))
  const state = await requireState(context, { step: mutation.stepId })
  if (state.step.uid !== mutation.step) throw runErased()
  // Read after the state, so that an end which this misses has moved the step's record count.
  const { outcome } = (await findMutation(store.reader, project, id)) ?? mutation
  if (outcome !== null) return JSON.parse(outcome)
  assertOpen(state)

  const before: Standing[] = JSON.parse(mutation.sources)
  // Many origins say "missing" for what they hide, and a lost right is no deletion.
  const { fetched, standing } = await look(
    context,
    state,
    before.map(bare),
    (missing) => !missing.ok && missing.isRightConfirmed === true,
  )
  return handOut<StepState, Reply<'endedMutation'>>(context, {
    action: 'mutation',
    state,
    fetched,
    partial: true,
    async recheck({ step }, tx) {
      const hasGrown = step.recordCount !== state.step.recordCount
      if (hasGrown && (await findMutation(tx, project, id))?.outcome) throw new EndedMeanwhile()
    },
    grant({ references }, { step }) {
      const passed = new Set(references.map(sourceKey))
      const edits = before.flatMap((from) => {
        const to = passed.has(sourceKey(from)) && standing.get(sourceKey(from))
        return to && (to.hashes[0] !== from.hashes[0] || to.revision !== from.revision) ? [{ from, to }] : []
      })
      const links = edits.flatMap(({ from, to }) =>
        from.hashes.map((fromHash) => ({
          kind: 'step.wrote' as const,
          source: bare(from),
          fromHash,
          toHash: to.hashes[0] ?? null,
        })),
      )
      const result = {
        changed: edits.map(({ to }) => bare(to)),
        deleted: edits.flatMap(({ to }) => (to.hashes[0] === null ? bare(to) : [])),
      }
      const facts = [...links, { kind: 'mutation.ended' as const, ...result }].map(
        (fact, index): Fact => ({
          ...fact,
          mutation: id,
          ...nextRecord({ ...step, recordCount: step.recordCount + index }),
        }),
      )
      return { facts, result }
    },
  }).catch((error) => {
    if (error instanceof EndedMeanwhile) return endMutation(context, id)
    throw error
  })
}
