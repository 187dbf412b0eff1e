import { abandoned, enclosing, shareWithEnclosing, within } from './ambient.js'
import { iterable, openAttempt, sendAs, settling, type TrackedAttempt } from './attempts.js'
import { claimAll } from './claims.js'
import { ownDenial, RefusedError } from './errors.js'
import { gatesOf } from './gates.js'
import { hashContent, hashValue } from './hash.js'
import { Lineage } from './lineage.js'
import { readsOf } from './reads.js'
import { parts, type Routes, sourceOf } from './routes.js'
import type { Attempt, CallOptions, OpenStep, Source, StepOptions } from './types.js'

export async function startStep(routes: Routes, name: string, options: StepOptions): Promise<OpenStep> {
  const { consumer, signal } = options
  const { claims, assertIntact } = claimAll(options.uses)
  // Of this run only: a timer or a queue that was made in a body keeps its context for good.
  const outer = [...enclosing(), ...abandoned().filter((each) => each.routes.run === routes.run)]
  const [first, ...rest] = claims === 'all' ? [claims] : parts(claims)
  const reportsNotFound = options.reportNotFound ?? outer.some((each) => each.reportsNotFound)
  const lineage = new Lineage(routes, await routes.start(name, first, consumer, signal), signal, outer, reportsNotFound)
  const step = stepOf(lineage, name)
  try {
    lineage.noteClaims(first)
    // Each of these gates covers the step's lineage so far, so the last covers the whole list at one moment.
    if (rest.length > 0) await lineage.gate(rest.flat(), consumer, signal)
    await lineage.catchUp()
    assertIntact()
  } catch (error) {
    await step.fail()
    throw error
  }
  for (const each of outer) each.noteUnfinished(lineage)
  return step
}

function stepOf(lineage: Lineage, name: string): OpenStep {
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
    await lineage.catchUp()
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
    throw ownDenial({ code, steps: [id], detail: `The step ended ${status}.${hint}` }, [{ step: id, name }])
  }

  return {
    ...gatesOf(routes, signal, lineage),
    ...readsOf(lineage),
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

    async write(source, content, save) {
      if (content !== null && typeof content !== 'string' && !ArrayBuffer.isView(content)) {
        throw new TypeError('`content` must be the text or bytes that will be written, or null for a deletion.')
      }
      const sourceHash = content === null ? null : hashContent(content)
      // After the edit, the versions that were seen could no longer be recorded.
      for (const member of lineage.family()) await member.recordCandidates(signal)
      await routes.announce(id, source, sourceHash, signal)
      lineage.noteEdit(source, content === null)
      await save?.()
    },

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
