// `access` for every type of provider: a source is read only if both the policy and the driver agree.
import { limits } from '../../protocol/limits.js'
import {
  type DriverContext,
  failure,
  isRefusal,
  type Outcome,
  outcomes,
  type ProviderDriver,
  unavailable,
} from '../driver.js'
import type { RecheckRequest } from '../provider.js'
import type { Asker, Failure } from '../reader.js'
import { readSearchReply } from '../reading/search-reply.js'
import { staysInPlace } from './names.js'
import type { Policy } from './policy.js'

const misspelt = failure(
  'source_forbidden',
  'With "access", a source has one spelling. Write its id without needless percent-encoding, "%2F", ".", ".." or "//".',
)
const undecided = failure('provider_unavailable', "The provider's policy server gave no decision on this source.")

/** By id. An id that is absent is allowed. */
type Refusals = Map<string, Failure>
type Sources = RecheckRequest['sources']

/** Without the policy's consent, nothing shows of the origin's answer but that it refuses too. */
const together = (refusal: Failure | undefined, found: Outcome = outcomes.unavailable): Outcome =>
  refusal === undecided && isRefusal(found) ? outcomes.forbidden : (refusal ?? found)

/**
 * A policy's consent does not confirm the right to a missing source: the origin must agree too, and it may answer
 * "missing" for what it hides. So `isRightConfirmed` stays the driver's to say, and holds only if the policy allows.
 */
export function withAccess(driver: ProviderDriver, policy: Policy): ProviderDriver {
  const { isCanonical = staysInPlace, resolve } = driver

  async function refusalsOf(asker: Asker, all: string[], context: DriverContext): Promise<Refusals> {
    const refusals: Refusals = new Map()
    const ids: string[] = []
    for (const id of new Set(all)) isCanonical(id) ? ids.push(id) : refusals.set(id, misspelt)
    const verdicts = ids.length > 0 ? await policy.ask(asker, ids, context) : []
    for (const [index, id] of ids.entries())
      if (verdicts[index] !== true) refusals.set(id, verdicts[index] === false ? outcomes.forbidden : undecided)
    return refusals
  }

  async function ask(request: RecheckRequest, ids: string[], context: DriverContext) {
    const refusals = await refusalsOf(request, ids, context)
    // With an access file, a root or repository that is gone is an outage for every actor.
    if (!(policy.isLocal && driver.takesEmptyBatch))
      for (const [id, refusal] of refusals) context.noteIfRefused(id, refusal)
    return refusals
  }

  async function read(request: RecheckRequest, sources: Sources, context: DriverContext) {
    const found =
      sources.length > 0 || driver.takesEmptyBatch ? await driver.recheck({ ...request, sources }, context) : []
    const byId = new Map(sources.map(({ id }, index) => [id, found[index]]))
    for (const [id, outcome] of byId) context.noteIfRefused(id, outcome)
    return byId
  }

  async function askThenRead(request: RecheckRequest, ids: string[], context: DriverContext) {
    const refusals = await ask(request, ids, context)
    const allowed = request.sources.filter(({ id }) => !refusals.has(id))
    return { refusals, found: await read(request, allowed, context) }
  }

  async function askWhileReading(request: RecheckRequest, ids: string[], context: DriverContext) {
    const wellSpelt = request.sources.filter(({ id }) => isCanonical(id))
    // Both are waited for, since nothing would abort one that outlived the request.
    const [asked, found] = await Promise.allSettled([ask(request, ids, context), read(request, wellSpelt, context)])
    if (asked.status === 'rejected') throw asked.reason
    if (found.status === 'rejected') throw found.reason
    return { refusals: asked.value, found: found.value }
  }

  async function checkRedirects(asker: Asker, found: Outcome[], context: DriverContext): Promise<Outcome[]> {
    const targets = found.flatMap(({ redirects = [] }) => redirects)
    if (targets.length === 0) return found
    const refusals = await refusalsOf(asker, targets, context)
    return found.map(({ redirects = [], ...outcome }) => {
      const refusal = redirects.map((id) => refusals.get(id)).find(Boolean)
      return together(refusal === misspelt ? outcomes.forbidden : refusal, outcome)
    })
  }

  /** A search does not tell which of the sources that an actor may not read hold its words. */
  async function withoutRefused(asker: Asker, reply: unknown, context: DriverContext) {
    const { candidates, references } = readSearchReply(reply, '', limits.maxListEntries)
    const refusals = await refusalsOf(
      asker,
      [...candidates, ...references].map(({ id }) => id),
      context,
    )
    if ([...refusals.values()].includes(undecided)) throw unavailable(undecided.detail)
    const isAllowed = ({ id }: { id: string }) => !refusals.has(id)
    return { candidates: candidates.filter(isAllowed), references: references.filter(isAllowed) }
  }

  return {
    ...driver,
    async recheck(request, context) {
      const ids = request.sources.map(({ id }) => id)
      const { refusals, found } = await (policy.isLocal ? askThenRead : askWhileReading)(request, ids, context)
      const agreed = ids.map((id) => together(refusals.get(id), found.get(id)))
      return checkRedirects(request, agreed, context)
    },
    resolve: resolve && (async (request, context) => withoutRefused(request, await resolve(request, context), context)),
    close: () => Promise.all([driver.close?.(), policy.close?.()]),
  }
}
