// The gates that start nothing: `gate` and `filter`.
import { Problem } from '../../protocol/errors.js'
import type { Edge, Fact } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import type { OnChange, Reply, Uses } from '../../protocol/types.js'
import type { StepRow } from '../../store/queries/steps.js'
import type { RequestContext } from '../request/context.js'
import { assertOpen, nextRecord } from '../request/find.js'
import { audienceText } from '../request/members.js'
import { gate } from './gate.js'
import { verdictUnder } from './mode.js'

export const recordUses = (step: StepRow | undefined, uses: Edge[], unfinished: true | undefined): Fact[] =>
  step && uses.length > 0 ? [{ kind: 'step.used', ...nextRecord(step), uses, unfinished }] : []

export const hasUnfinished = (uses: Uses): true | undefined =>
  (uses !== 'all' && uses.some((use) => 'unfinished' in use)) || undefined

const consume = (
  context: RequestContext,
  run: string,
  action: 'gate' | 'filter',
  { consumer, uses, step, audience, onChange = 'deny' }: Parsed<'gate'> & { onChange?: OnChange },
) =>
  gate<Reply<'filter'>>(context, {
    action,
    ids: { run, step, audience: audienceText(audience) },
    consumer,
    uses,
    onChange,
    validate(state) {
      if (step !== undefined && state.step?.run !== state.uid)
        throw new Problem('not_found', 'step names no step of this run.')
      assertOpen(state)
    },
    grant: (state, { decision, newEdges, results }) => ({
      facts: recordUses(state.step, newEdges, hasUnfinished(uses)),
      result: { decision, results: results.map((each) => ({ ...each, verdict: verdictUnder(state, each.reasons) })) },
    }),
  })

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
