// The client of OpenID AuthZEN 1.0's Access Evaluations API.
import { z } from 'zod'
import { mapBounded } from '../../runtime/semaphore.js'
import type { AuthzenSettings } from '../config-values.js'
import { asProviderError, type DriverContext, ProviderError, unavailable } from '../driver.js'
import { ageOfCopy, type Headers, NO_CACHE } from '../providers/caches.js'
import { readJson } from '../providers/http/body.js'
import { Exchange } from '../providers/http/exchange.js'
import { credentialHeaders, poolFor, refusedWith } from '../providers/outbound.js'
import { Pauses } from '../throttling/pauses.js'
import { isThrottling, throttled } from '../throttling/replies.js'
import type { Policy } from './policy.js'

const BATCHES_AT_ONCE = 128

type Question = { actor: string; id: string }
type Decisions = (boolean | undefined)[]
type Round = { questions: Question[]; decisions: Promise<Decisions> }

const replySchema = z.object({ evaluations: z.array(z.unknown()) })
/** A server reports an error in one evaluation as a decision of false with `context.error`. */
const decisionSchema = z.object({ decision: z.boolean(), context: z.object({ error: z.null().optional() }).nullish() })

function refusalOf(status: number, headers: Headers, waitedMs: number): ProviderError | undefined {
  if (ageOfCopy(headers, waitedMs) !== undefined)
    return unavailable('A cache answered.', 'Point its url past the cache.')
  if (status === 200) return undefined
  return isThrottling(status, headers) ? throttled(headers) : refusedWith(status)
}

/** The errors of the HTTP layer speak of "the provider", which would send the operator to the wrong server. */
function asPolicyError(error: unknown): ProviderError {
  const {
    code,
    message,
    fix = 'Check that "access.url" names an AuthZEN server.',
    retryAfterMs,
  } = asProviderError(error)
  const cause = code === 'provider_invalid' ? 'Its reply is not JSON of up to 4 MiB.' : message
  const detail = `The provider's policy server gave no decision. ${cause.replace(/\b(the) (provider|origin)\b/i, '$1 server')}`
  return new ProviderError(code, detail, fix.replace("the provider's", 'its'), retryAfterMs)
}

export function openAuthzen(settings: AuthzenSettings): Policy {
  const { action, subjectType, resourceType, batchSize } = settings
  const url = new URL(settings.url)
  const pool = poolFor(url)
  const pauses = new Pauses()
  const path = `${url.pathname.replace(/\/+$/, '')}/access/v1/evaluations${url.search}`
  const fixed = {
    ...NO_CACHE,
    ...credentialHeaders(settings),
    'content-type': 'application/json',
    accept: 'application/json',
  }

  /** A batch of one actor names its subject once. */
  function bodyOf(project: string, questions: Question[]): string {
    const [only, other] = new Set(questions.map(({ actor }) => actor))
    const subjectOf = (id: string | undefined) => ({ type: subjectType, id })
    const isShared = other === undefined
    return JSON.stringify({
      subject: isShared ? subjectOf(only) : undefined,
      action: { name: action },
      // AuthZEN makes it optional, but Cerbos refuses a batch whose context is absent or empty.
      context: { project },
      evaluations: questions.map(({ actor, id }) => ({
        subject: isShared ? undefined : subjectOf(actor),
        resource: { type: resourceType, id },
      })),
    })
  }

  async function evaluate(project: string, questions: Question[], context: DriverContext): Promise<Decisions> {
    const body = bodyOf(project, questions)
    const startedMs = performance.now()
    const exchange = new Exchange(context.signal, (status, headers) =>
      refusalOf(status, headers, performance.now() - startedMs),
    )
    pool.dispatch({ method: 'POST', path, headers: Object.assign({}, fixed, context.traceHeaders), body }, exchange)
    const evaluations = replySchema.safeParse(await readJson(exchange, context)).data?.evaluations
    // Only their order says which decision is whose.
    if (evaluations?.length !== questions.length)
      throw unavailable('Its reply does not hold one evaluation for each source.')
    return evaluations.map((evaluation) => decisionSchema.safeParse(evaluation).data?.decision)
  }

  async function evaluateAll(project: string, questions: Question[], context: DriverContext): Promise<Decisions> {
    const starts = Array.from({ length: Math.ceil(questions.length / batchSize) }, (_, index) => index * batchSize)
    const decisions = await mapBounded(starts, { width: BATCHES_AT_ONCE, signal: context.signal }, (start) =>
      pauses.run('', () => evaluate(project, questions.slice(start, start + batchSize), context)),
    ).catch((error) => Promise.reject(asPolicyError(error)))
    return decisions.flat()
  }

  /** What one gate asks in one turn, for its actor and its audience, is sent together. No two gates, and so no two projects, share a request. */
  const unsent = new WeakMap<AbortSignal, Round>()

  function beginRound(project: string, context: DriverContext): Round {
    const questions: Question[] = []
    const decisions = new Promise((resolve) => process.nextTick(resolve)).then(() => {
      unsent.delete(context.signal)
      return evaluateAll(project, questions, context)
    })
    return { questions, decisions }
  }

  return {
    async ask({ project, actor }, ids, context) {
      const round = unsent.get(context.signal) ?? beginRound(project, context)
      unsent.set(context.signal, round)
      const start = round.questions.length
      for (const id of ids) round.questions.push({ actor, id })
      return (await round.decisions).slice(start, start + ids.length)
    },
    close: () => pool.destroy(),
  }
}
