// Finds the decision that says most about a run or a step today: the latest that is still unrepaired.
import { isRetryable, type ReasonCode, redoHelps } from '../../protocol/reasons.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Reason } from '../../protocol/types.js'
import { revokedAmong } from '../../runmgr/gate/run-checks.js'
import type { RunState } from '../../store/queries/run-state.js'
import type { Row } from '../../store/tables.js'
import type { ReportContext } from '../paging.js'
import { type FollowUp, followUp, OUTCOMES } from './follow-up.js'
import { LaterGates } from './later-gates.js'
import { decisionsOfRun, findingsElsewhere, type PastDecision, pastOf } from './past-decisions.js'
import { RunSteps } from './run-steps.js'

const MAX_FOLLOWED = 100

/** These are faults of one use of a step, and say nothing of what else was built on it. */
const OF_A_USE: ReasonCode[] = ['output_mismatch', 'output_unbound', 'output_ambiguous']
const EXCUSABLE: ReasonCode[] = ['source_changed', 'source_missing']

export interface Finding extends FollowUp {
  decision: PastDecision
  allowedSince: number
}

type Subject = { id: string; name: string }
/** Ids, the step's own among them. */
type Ancestors = { all: Set<string>; unexcused: Set<string> }

/** Among denials that need no action the latest counts, but any says more than an outage that is over. */
function urgency({ outcome, decision }: Finding): number {
  const rank = Math.min(OUTCOMES.indexOf(outcome), OUTCOMES.indexOf('lifted'))
  return outcome === 'passed' && decision.reasons.every(isRetryable) ? rank + 1 : rank
}

export class History {
  readonly steps: RunSteps
  readonly #later: LaterGates
  #isCut = false

  /** With `run.step`, it is that step's history. */
  constructor(
    private readonly context: ReportContext,
    private readonly run: RunState,
  ) {
    this.steps = new RunSteps(context, run)
    this.#later = new LaterGates(run.step === undefined)
  }

  /** Whether a bound kept something from being looked at. */
  get isPartial(): boolean {
    return this.#isCut || this.steps.isCut
  }

  async ofDecision(row: Row<'decisions'>): Promise<Finding> {
    for await (const _ of this.#findings({ after: row.seq }));
    return this.#follow(pastOf(row))
  }

  async ofRun(): Promise<Finding | undefined> {
    let [best, followed] = [undefined as Finding | undefined, 0]
    for await (const decision of this.#findings()) {
      // An older outage says nothing of today.
      if (decision.verdict === 'allow' || (best && decision.reasons.every(isRetryable))) continue
      const finding = await this.#follow(decision)
      if (!best || urgency(finding) < urgency(best)) best = finding
      if (best.outcome === 'stale' || this.#isPastBound(++followed)) break
    }
    return best
  }

  async ofStep(step: Subject & Pick<Row<'steps'>, 'status'>): Promise<Finding | undefined> {
    let [best, followed] = [undefined as Finding | undefined, 0]
    await this.steps.load([step.id])
    const all = this.steps.under({ uses: [], ids: [step.id] })
    const ancestors = { all, unexcused: await this.steps.unexcusedUnder(step.id) }
    const elsewhere = await findingsElsewhere(this.context, this.run.uid, all)
    for await (const decision of this.#findings({ elsewhere })) {
      const narrowed = narrow(decision, step, ancestors)
      if (!narrowed || (best && narrowed.reasons.every(isRetryable))) continue
      const finding = forStep(await this.#follow(narrowed), step.id)
      const isFinal = step.status === 'discarded' ? finding.replacements.has(step.id) : finding.outcome === 'stale'
      if (!best || isFinal || urgency(finding) < urgency(best)) best = finding
      if (isFinal || this.#isPastBound(++followed)) break
    }
    return best
  }

  #isPastBound(followed: number): boolean {
    this.#isCut ||= followed >= MAX_FOLLOWED
    return followed >= MAX_FOLLOWED
  }

  /** The decisions that found a fault, newest first. Each allow joins the later gates once it has been passed. */
  async *#findings({ after = 0, elsewhere = [] as PastDecision[] } = {}): AsyncGenerator<PastDecision> {
    const onCut = () => {
      this.#isCut = true
    }
    let waiting = elsewhere
    for await (const decision of decisionsOfRun(this.context, { run: this.run.uid, after, onCut })) {
      yield* waiting.filter(({ seq }) => seq > decision.seq)
      waiting = waiting.filter(({ seq }) => seq < decision.seq)
      if (decision.verdict !== 'allow' || decision.notices?.length) yield decision
      if (decision.verdict === 'allow') this.#later.add(decision)
    }
  }

  async #follow(decision: PastDecision): Promise<Finding> {
    const { steps, run } = this
    const { reasons, redo, drop, uses } = decision
    await steps.loadUsed(uses)
    await steps.load([...drop, ...reasons.flatMap(({ steps = [] }) => steps), ...redo.map(({ step }) => step)])
    const named = reasons.flatMap(({ code, source }) => (code === 'source_revoked' && source) || [])
    const revoked = await revokedAmong(this.context.store.reader, run, named)

    function isLifted({ code, source, actor, steps: holders = [] }: Reason): boolean {
      if (code === 'source_revoked') return source !== undefined && !revoked.has(sourceKey(source))
      if (code === 'actor_revoked') return actor === undefined && !run.actorRevoked
      if (code === 'project_archived') return run.projectStatus === 'active'
      return code === 'output_unbound' && holders.every((id) => steps.get(id)?.status === 'succeeded')
    }

    await this.context.deadline.pause()
    const later = this.#later
    return { ...followUp(decision, { steps, later, isLifted }), decision, allowedSince: later.count }
  }
}

/** The part of a decision that concerns one step. What a filter or a rereading step noticed counts too. */
function narrow(decision: PastDecision, { id, name }: Subject, ancestors: Ancestors): PastDecision | undefined {
  const { verdict, stepId, redo, drop, notices = [] } = decision
  if (redo.some(({ step }) => step === id) || (stepId === id && verdict !== 'allow')) return decision
  const held = (verdict === 'allow' ? notices : decision.reasons).filter(({ code, steps = [] }) => {
    if (OF_A_USE.includes(code)) return steps.includes(id)
    return steps.some((holder) => (EXCUSABLE.includes(code) ? ancestors.unexcused : ancestors.all).has(holder))
  })
  if (held.length === 0) return undefined
  const more = held.some(redoHelps) ? [{ step: id, name }] : []
  return { ...decision, reasons: held, redo: [...redo, ...more], drop: drop.filter((step) => ancestors.all.has(step)) }
}

/** A step that is left is stale, however the run went on. One that a gate has passed is not, whatever else is left. */
function forStep(finding: Finding, id: string): Finding {
  if (finding.toDiscard.some(({ step }) => step === id)) return { ...finding, outcome: 'stale' }
  const isCleared = finding.outcome !== 'lifted' && finding.decision.redo.some(({ step }) => step === id)
  return isCleared ? { ...finding, outcome: 'passed' } : finding
}
