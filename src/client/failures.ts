import type { Reply } from '../protocol/types.js'
import { ignore, isDenied } from './errors.js'
import { MAX_LIST_ENTRIES } from './routes.js'
import type { Send } from './transport.js'
import type { Item } from './types.js'

/** What a failed step had been handed that the store does not know of. */
interface Failure {
  step: string
  seen: Item[]
  seenSteps: string[]
}

/** Lineage is never cut short. If it does not fit, a step that nobody knows makes every gate on this one deny. */
function listsOf({ seen, seenSteps }: Failure): object {
  if (Math.max(seen.length, seenSteps.length) > MAX_LIST_ENTRIES) return { seenSteps: ['no-step:too-much-to-report'] }
  return { ...(seen.length > 0 && { seen }), ...(seenSteps.length > 0 && { seenSteps }) }
}

/**
 * Tells the gateway that a step has failed. An outage is a common cause of a failure, so a report that adds lineage and
 * does not arrive is kept, and sent again before this client's next gate on an unfinished step.
 */
export class FailureReports {
  /** Each with what must reach the gateway first: the settling of the step's attempts. */
  private readonly unsent = new Map<Failure, Promise<unknown>>()

  constructor(private readonly send: Send) {}

  /** Never throws. */
  async report(failure: Failure, before: Promise<unknown>): Promise<void> {
    if (failure.seen.length + failure.seenSteps.length > 0) this.unsent.set(failure, before)
    await before.then(() => this.deliver(failure)).catch(ignore)
  }

  /** Throws a retryable denial while the gateway can't be told. */
  async resend(): Promise<void> {
    for (const [failure, before] of this.unsent) await before.then(() => this.deliver(failure))
  }

  private async deliver(failure: Failure): Promise<void> {
    const { step: id } = failure
    const body = { outcome: 'failed', ...listsOf(failure) }
    try {
      await this.send<Reply<'step'>>({ path: `/steps/${id}/finish`, body, accepts: ({ step }) => step.id === id })
    } catch (error) {
      if (isDenied(error) && error.retryable) throw error
    }
    this.unsent.delete(failure)
  }
}
