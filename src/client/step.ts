import { abandoned, enclosing, rejoined, shareWithEnclosing, within } from './ambient.js'
import { iterable, openAttempt, sendAs, settling, type TrackedAttempt } from './attempts.js'
import { audienceOf } from './audience.js'
import { type Claim, type Claims, claimAll } from './claims.js'
import { editsOf } from './edits.js'
import { ownDenial, RefusedError } from './errors.js'
import { gatesOf } from './gates.js'
import { hashValue } from './hash.js'
import { Lineage } from './lineage.js'
import { readsOf } from './reads.js'
import { MAX_LIST_ENTRIES, newId, parts, type Routes, type StartRequest, sourceOf } from './routes.js'
import type { Attempt, CallOptions, OpenStep, Source, StepOptions } from './types.js'

/** One request takes 1,000 uses. Each part of a longer list becomes a step that makes no attempt, and so hides nothing. */
async function bundled(routes: Routes, claims: readonly Claim[], signal: AbortSignal | undefined): Promise<Claim[]> {
  if (claims.length <= MAX_LIST_ENTRIES) return [...claims]
  const bundles: Claim[] = []
  for (const uses of parts(claims)) {
    const [id, outputSha256] = [newId(), hashValue(null)]
    await routes.start({ id, name: 'uses', consumer: undefined, uses, onChange: 'reread' }, signal)
    await routes.finish(id, { outcome: 'succeeded', outputSha256 })
    bundles.push({ step: id, outputSha256 })
  }
  return bundled(routes, bundles, signal)
}

/** Only its start admits what has changed, so a rereading step lists there all that it will inherit. */
async function claimsOfRereading(lineage: Lineage, own: Claims): Promise<Claims> {
  if (own === 'all') return own
  const claims = [...own, ...(await lineage.claimsInSight()).claims]
  lineage.noteClaims(claims)
  return bundled(lineage.routes, claims, lineage.signal)
}

export async function startStep(routes: Routes, name: string, options: StepOptions): Promise<OpenStep> {
  const { consumer, onChange, signal } = options
  const { claims: own, assertIntact } = claimAll(options.uses)
  // Of this run only: a timer or a queue that was made in a body keeps its context for good.
  const failed = abandoned().filter((each) => each.routes.run === routes.run)
  const outer = [...new Set([...enclosing(), ...failed, ...rejoined()])]
  const reportsNotFound = options.reportNotFound ?? outer.some((each) => each.reportsNotFound)
  const audience = audienceOf(options.audience, outer)
  const lineage = new Lineage(routes, newId(), signal, outer, reportsNotFound, audience)
  const claims = onChange === 'reread' ? await claimsOfRereading(lineage, own) : own
  const [first, ...rest] = claims === 'all' ? [claims] : parts(claims)
  const request = { id: lineage.step, name, consumer, uses: first, onChange, audience }
  const { notices = [] } = await routes.start(request, signal)
  lineage.isOutdated = notices.length > 0
  const step = stepOf(lineage, request)
  try {
    lineage.noteClaims(first)
    if (onChange === 'reread') lineage.noteClaims(claimAll(options.implied ?? []).claims)
    // Each of these gates covers the step's lineage so far, so the last covers the whole list at one moment.
    if (rest.length > 0) await lineage.gate(rest.flat(), { consumer }, signal)
    await lineage.addWhatIsInSight()
    assertIntact()
  } catch (error) {
    await step.fail()
    throw error
  }
  for (const each of outer) each.noteUnfinished(lineage)
  return step
}

function stepOf(lineage: Lineage, request: StartRequest): OpenStep {
  const { routes, signal, step: id } = lineage
  const attempts: Promise<TrackedAttempt | undefined>[] = []
  let cites: Source[] | undefined
  let hasEnded = false

  async function attempt(options: CallOptions) {
    const opening = openAttempt(lineage, options)
    attempts.push(opening.catch(() => undefined))
    const opened = await opening
    if (!lineage.isOpen) throw new RefusedError('step_closed', 409, 'The step ended while this call was at the gate.')
    return opened
  }

  async function fail() {
    if (hasEnded) return
    hasEnded = true
    await lineage.fail(Promise.allSettled(attempts.map(async (each) => (await each)?.settle('failed'))))
  }

  async function flush() {
    await lineage.addWhatIsInSight()
    await lineage.addRecalled()
    await lineage.recordCandidates(signal)
  }

  async function bind(value: unknown): Promise<string> {
    const outputSha256 = hashValue(value)
    await Promise.all(attempts.map(async (each) => (await each)?.settling))
    await flush()
    lineage.isOpen = false
    const { status } = await routes.finish(id, { outcome: 'succeeded', outputSha256, cites })
    hasEnded = true
    if (status === 'succeeded') return outputSha256
    const code = status === 'unbound' ? 'attempt_unsettled' : 'output_unbound'
    const hint =
      status === 'unbound' ? ' Await each call, and read each stream to its end, before the body returns.' : ''
    throw ownDenial({ code, steps: [id], detail: `The step ended ${status}.${hint}` }, [
      { step: id, name: request.name },
    ])
  }

  return {
    ...gatesOf(routes, signal, lineage),
    ...readsOf(lineage, request),
    ...editsOf(lineage),
    id,
    signal,
    attempt,
    fail,
    flush,

    within(body) {
      if (lineage.isOpen) shareWithEnclosing(lineage)
      return within(lineage, body)
    },

    async call<T>(options: CallOptions, send: (attempt: Attempt) => T): Promise<Awaited<T>> {
      const opened = await attempt(options)
      const answer = await sendAs(opened, send)
      await opened.settle('responded')
      return answer
    },

    stream: (options, send) =>
      iterable(
        attempt(options).then(async (opened) =>
          settling(opened, await sendAs(opened, async () => (await send(opened))[Symbol.asyncIterator]())),
        ),
      ),

    cite(sources) {
      cites = [...(cites ?? []), ...sources.map(sourceOf)]
    },

    async finish(value) {
      for (const around of enclosing()) lineage.noteUnfinished(around)
      const outputSha256 = await bind(value).catch(async (error) => {
        await fail()
        throw error
      })
      for (const outer of lineage.outer) await outer.whileOpen(() => outer.takeOutput(lineage, outputSha256, signal))
      return { value, step: id }
    },
  }
}
