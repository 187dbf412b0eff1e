// The gates that start nothing: `gate` and `filter`.
import { Problem } from '../protocol/errors.js'
import type { Edge, Fact } from '../protocol/facts.js'
import type { Parsed } from '../protocol/requests.js'
import type { Reply } from '../protocol/types.js'
import { findStep, type StepRow } from '../store/queries/steps.js'
import type { Call } from './call.js'
import { nextRecord, requireOpen, requireRun } from './find.js'
import { gate } from './gate/gate.js'

export const recordUses = (step: StepRow | undefined, uses: Edge[]): Fact[] =>
  step && uses.length > 0 ? [{ kind: 'step.used', ...nextRecord(step), uses }] : []

async function consume(
  call: Call,
  runId: string,
  action: 'gate' | 'filter',
  request: Parsed<'gate'>,
): Promise<Reply<'filter'>> {
  return gate(call, {
    action,
    consumer: request.consumer,
    scope: await requireRun(call, runId),
    uses: request.uses,
    async find(connection, scope) {
      if (request.step === undefined) return { step: undefined }
      const step = await findStep(connection, call.project, request.step)
      if (step?.run !== scope.uid) throw new Problem('not_found', 'step names no step of this run.')
      return { step: requireOpen(step, scope) }
    },
    grant: ({ step }, { decision, newEdges, results }) => ({
      facts: recordUses(step, newEdges),
      result: { decision, results },
    }),
  })
}

export async function gateUses(call: Call, runId: string, request: Parsed<'gate'>): Promise<Reply<'decision'>> {
  const { decision } = await consume(call, runId, 'gate', request)
  return { decision }
}

export const filterUses = (call: Call, runId: string, request: Parsed<'filter'>): Promise<Reply<'filter'>> =>
  consume(call, runId, 'filter', { ...request, consumer: 'recall' })
