import type { Reply } from '../protocol/types.js'
import { shareWithEnclosing } from './ambient.js'
import { ignore } from './errors.js'
import { hashValue } from './hash.js'
import type { Lineage } from './lineage.js'
import { checkForEnclosing, reading } from './reads.js'
import { newId, passes, sourceOf } from './routes.js'
import type { Attempt, CallOptions, OpenAttempt } from './types.js'

export interface TrackedAttempt extends OpenAttempt {
  /** The settling, once it has been asked for. */
  settling?: Promise<void>
}

export async function openAttempt(lineage: Lineage, options: CallOptions): Promise<TrackedAttempt> {
  if (options?.prompt === undefined) throw new TypeError('`prompt` is required: what the model is sent.')
  const { routes, signal, step } = lineage
  const id = newId()
  const path = `/attempts/${id}`
  const promptSha256 = hashValue(options.prompt)
  const userInputSha256 = options.userInput === undefined ? undefined : hashValue(options.userInput)
  shareWithEnclosing(lineage)
  await lineage.addWhatIsInSight()
  await lineage.gateRecalled()
  const { included, offered, onStored } = await lineage.manifest(options.included, options.offered)
  await routes.send<Reply<'startedAttempt'>>({
    path: `/steps/${step}/attempts`,
    body: { id, promptSha256, included, offered, model: options.model, userInputSha256 },
    signal,
    accepts: (reply) => passes(reply) && reply.attempt.id === id,
    // The model was never called, so an attempt whose reply was lost must not leave the step unbound.
    undo: { path: `${path}/settle`, body: { delivery: 'failed' } },
  })
  onStored()

  const attempt: TrackedAttempt = {
    id,
    async evidence(source) {
      const accepts = ({ item }: Reply<'evidence'>) => item.id === source.id
      const { item } = await reading(lineage, () =>
        routes.send({ path: `${path}/evidence`, body: sourceOf(source), signal, accepts }),
      )
      lineage.sightings.noteRead([item])
      await reading(lineage, () => checkForEnclosing(lineage, [item]))
      return item
    },
    settle(delivery) {
      const accepts = (reply: Reply<'attempt'>) => reply.attempt.delivery === delivery
      attempt.settling ??= routes.send({ path: `${path}/settle`, body: { delivery }, accepts }).then(ignore)
      return attempt.settling
    },
  }
  return attempt
}

/** Runs `send`. If it throws, the attempt has failed. */
export async function sendAs<T>(attempt: OpenAttempt, send: (attempt: Attempt) => T): Promise<Awaited<T>> {
  try {
    return await send(attempt)
  } catch (error) {
    await attempt.settle('failed').catch(ignore)
    throw error
  }
}

/**
 * Settles when the stream ends, fails or is left by `break`. One that is just dropped stays unsettled, so its step
 * ends `unbound`. Not a generator, whose `finally` would not run if it were closed before its first chunk.
 */
export function settling<T>(attempt: OpenAttempt, chunks: AsyncIterator<T>): AsyncIterableIterator<T> {
  let hasAnswered = false
  return {
    [Symbol.asyncIterator]() {
      return this
    },
    async next() {
      const result = await sendAs(attempt, () => chunks.next())
      hasAnswered = true
      if (result.done) await attempt.settle('responded')
      return result
    },
    async return(value) {
      await sendAs(attempt, () => chunks.return?.())
      await attempt.settle(hasAnswered ? 'responded' : 'failed')
      return { done: true, value }
    },
  }
}

/** Lets `for await` take the promise as it is. */
export function iterable<T>(opening: Promise<AsyncIterableIterator<T>>): typeof opening & AsyncIterable<T> {
  return Object.assign(opening, {
    async *[Symbol.asyncIterator]() {
      yield* await opening
    },
  })
}
