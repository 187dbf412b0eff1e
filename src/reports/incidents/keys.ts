// Says which faults are one incident. Pure.
import type { DecisionDetails } from '../../protocol/facts.js'
import type { Incident } from '../../protocol/incidents.js'
import { isRetryable, type ReasonCode } from '../../protocol/reasons.js'
import type { Reason } from '../../protocol/types.js'

export type IncidentKey = Pick<Incident, 'reason' | 'provider' | 'source' | 'version' | 'actor'>

const OF_A_PERSON: ReasonCode[] = ['source_forbidden', 'actor_revoked', 'credentials_required']
const OF_A_PROVIDER: ReasonCode[] = ['provider_unknown', 'provider_unsupported']

/** What denied a decision, or made its filter drop. A change that a rereading filter admits names no step. */
export const faultsOf = ({ reasons, notices = [], dropped }: DecisionDetails): Reason[] =>
  dropped && reasons.length === 0 ? notices.filter(({ code, steps }) => code !== 'source_changed' || steps) : reasons

/** Whether each outdated version is an incident of its own. */
export const isEdit = ({ code, actor }: Reason): boolean => code === 'source_changed' && actor === undefined

export function keyOf(fault: Reason, actorOfRun: string | undefined, version?: string): IncidentKey {
  const { code: reason, source, actor: member } = fault
  const isOfProvider = isRetryable(fault) || OF_A_PROVIDER.includes(reason)
  const actor = OF_A_PERSON.includes(reason) ? (member ?? actorOfRun) : isOfProvider ? undefined : member
  return { reason, provider: source?.provider, source: isOfProvider ? undefined : source, version, actor }
}
