import type { Edge } from '../../protocol/facts.js'
import type { PastDecision } from './past-decisions.js'
import type { Roots } from './run-steps.js'

const requestKey = ({ action, consumer, stepName }: PastDecision): string =>
  JSON.stringify([action, consumer, stepName])

/** The allows that came after some decision of a run. They are added newest first. */
export class LaterGates {
  count = 0
  readonly #uses = new Map<string, Edge>()
  readonly #ids = new Set<string>()
  readonly #requests = new Set<string>()
  readonly #starts = new Map<string, string>()

  /** A change that a reread or an own edit excuses lets the run go on, but the step that holds it stays stale. */
  constructor(private readonly countsExcused: boolean) {}

  add(allow: PastDecision): void {
    const { action, stepId, stepName, uses, notices = [], excused = [] } = allow
    this.count++
    this.#requests.add(requestKey(allow))
    if (notices.length > 0) return
    if (action === 'step' && stepId !== null && stepName !== undefined) this.#starts.set(stepId, stepName)
    if (!this.countsExcused && excused.some(({ by }) => by !== 'passage')) return
    for (const edge of uses) this.#uses.set(JSON.stringify(edge), edge)
    if (stepId !== null) this.#ids.add(stepId)
  }

  /** Of the gates that found nothing wrong. */
  get roots(): Roots {
    return { uses: [...this.#uses.values()], ids: [...this.#ids] }
  }

  /** Oldest first. */
  get startedSteps(): { step: string; name: string }[] {
    return [...this.#starts].map(([step, name]) => ({ step, name })).reverse()
  }

  /** Whether the same kind of request has passed, for a step of the same name. */
  allowedSameAs(denial: PastDecision): boolean {
    return this.#requests.has(requestKey(denial))
  }
}
