// The gates that start nothing: `gate` and `filter`.
import { Problem } from '../../protocol/errors.js'
import type { Edge, Fact } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Reply } from '../../protocol/types.js'
import { findStep, type StepRow } from '../../store/queries/steps.js'
import type { RequestContext } from '../request/context.js'
import { nextRecord, requireOpen, requireRun } from '../request/find.js'
import { gate } from './gate.js'

export const recordUses = (step: StepRow | undefined, uses: Edge[]): Fact[] =>
  step && uses.length > 0 ? [{ kind: 'step.used', ...nextRecord(step), uses }] : []

async function consume(
  context: RequestContext,
  runId: string,
  action: 'gate' | 'filter',
  request: Parsed<'gate'>,
): Promise<Reply<'filter'>> {
  return gate(context, {
    action,
    consumer: request.consumer,
    runState: await requireRun(context, runId),
    uses: request.uses,
    async find(connection, runState) {
      if (request.step === undefined) return { step: undefined }
      const step = await findStep(connection, context.project, request.step)
      if (step?.run !== runState.uid) throw new Problem('not_found', 'step names no step of this run.')
      return { step: requireOpen(step, runState) }
    },
    grant: ({ step }, { decision, newEdges, results }) => ({
      facts: recordUses(step, newEdges),
      result: { decision, results },
    }),
  })
}

export async function gateUses(
  context: RequestContext,
  runId: string,
  request: Parsed<'gate'>,
): Promise<Reply<'decision'>> {
  const { decision } = await consume(context, runId, 'gate', request)
  return { decision }
}

export const filterUses = (
  context: RequestContext,
  runId: string,
  request: Parsed<'filter'>,
): Promise<Reply<'filter'>> => consume(context, runId, 'filter', { ...request, consumer: 'recall' })
