// The one gate, which every step, attempt, `gate` and `filter` passes.
import type { RequestContext } from '../request/context.js'
import { commit } from './commit.js'
import { observe } from './observe.js'
import type { GateRequest, Question } from './question.js'
import { loadRequirements } from './requirements.js'
import { judge, type Verdict } from './verdict.js'

export async function gate<Result>(context: RequestContext, request: GateRequest<Result>): Promise<Result> {
  const requirements = await loadRequirements(context, request)
  const observations = await observe(context, requirements)
  const verdict = await judge(context, requirements, observations)
  return commit(context, request, verdict)
}

/** What a gate would find just now. It is not recorded and grants nothing. */
export async function inspect(context: RequestContext, question: Question): Promise<Verdict> {
  const requirements = await loadRequirements(context, question)
  return judge(context, requirements, await observe(context, requirements))
}
