// What a project's mode makes of a gate's reasons.
import type { ReasonCode } from '../../protocol/reasons.js'
import type { Decision, Reason } from '../../protocol/types.js'
import { parseEnforce } from '../../store/queries/projects.js'
import type { RunState } from '../../store/queries/run-state.js'

export const NEVER_SOFTENED: ReasonCode[] = [
  'source_revoked',
  'actor_revoked',
  'run_ended',
  'run_halted',
  'output_halted',
  'project_archived',
]

export function verdictUnder({ mode, enforce }: RunState, reasons: readonly Reason[]): Decision['verdict'] {
  if (reasons.length === 0) return 'allow'
  const enforced = new Set([...NEVER_SOFTENED, ...parseEnforce(enforce)])
  return mode === 'enforce' || reasons.some(({ code }) => enforced.has(code)) ? 'deny' : 'would_deny'
}
