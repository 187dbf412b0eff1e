// Replays the history of one run, or a ledger's entries that belong to no run. Pure.
import type { DecisionFact, Entry, StepFact } from '../../protocol/facts.js'
import { changesOf } from '../../store/changes.js'
import type { Row } from '../../store/tables.js'
import { Projection } from './projection.js'

export class Replay {
  readonly tables = new Projection()
  readonly #stepsById = new Map<string, string>()
  /** The salts of entries that have no record number. A salt that is seen twice shows a repeated entry. */
  readonly #salts = new Set<string>()

  /** Applies an entry, and returns what is wrong with it at this point of the history, if anything. */
  add(entry: Entry, name: string): string | undefined {
    const violation = this.#violationOf(entry)
    if (entry.kind === 'step.started') this.#stepsById.set(entry.id, entry.step)
    const origin = { project: entry.project, entry: name }
    const applied = changesOf(entry).map((change) => this.tables.apply(change, origin))
    return violation ?? (applied.every(Boolean) ? undefined : 'adds a record that exists, or changes one that does not')
  }

  #violationOf(entry: Entry): string | undefined {
    if (entry.kind !== 'decision' && !('record' in entry)) {
      if (this.#salts.has(entry.salt)) return 'repeats an earlier entry'
      this.#salts.add(entry.salt)
    }
    if (!('run' in entry) || entry.run === undefined) return undefined
    const run = this.tables.get('runs', entry.run)
    if (entry.kind === 'run.started') return run && `starts run ${entry.id} twice`
    if (run?.project !== entry.project) return 'is work in a run that has not started'
    if (entry.kind === 'run.erased') return undefined
    if (entry.kind === 'run.closed') return this.#ofClosing(entry.status, run)
    if (entry.kind === 'decision') return this.#ofDecision(entry, run)
    if (run.status !== 'running' && entry.kind !== 'step.discarded') return `is work in run ${run.id} after it closed`
    return entry.kind === 'run.refusals' ? undefined : this.#ofStep(entry, run)
  }

  #ofClosing(status: string, run: Row<'runs'>): string | undefined {
    if (run.status === status || run.status === 'halted') return `closes run ${run.id}, which is ${run.status}`
    const open = [...this.tables.rows('steps').values()].find(({ row }) => row.status === 'open')
    return open && `closes run ${run.id} and leaves step ${open.row.id} open`
  }

  #ofDecision({ verdict, stepId = '' }: DecisionFact, run: Row<'runs'>): string | undefined {
    if (verdict === 'deny') return undefined
    if (run.status !== 'running') return `allows work in run ${run.id} after it closed`
    const step = this.tables.get('steps', this.#stepsById.get(stepId) ?? '')
    return step && step.status !== 'open' ? `allows work in step ${step.id} after it closed` : undefined
  }

  #ofStep(entry: StepFact, run: Row<'runs'>): string | undefined {
    const step = this.tables.get('steps', entry.step)
    if (entry.kind === 'step.started') {
      const earlier = step ?? this.tables.get('steps', this.#stepsById.get(entry.id) ?? '')
      if (earlier) return `starts step ${entry.id} ${earlier.status === 'open' ? 'twice' : 'again after it closed'}`
      const isNext = entry.ordinal === run.stepCount + 1 && entry.record === 1
      return isNext ? undefined : `starts step ${entry.id} out of order`
    }
    if (!step) return 'is work in a step that has not started'
    const mayFollow = entry.kind === 'step.discarded' ? step.status !== 'discarded' : step.status === 'open'
    if (!mayFollow) return `is work in step ${step.id} after it closed`
    if (entry.record !== step.recordCount + 1) return `is record ${entry.record} of step ${step.id}, out of order`
    if ('mutation' in entry && entry.kind !== 'mutation.started') {
      const mutation = this.tables.get('mutations', entry.mutation ?? '')
      if (mutation?.step !== entry.step || mutation.outcome !== null)
        return 'belongs to a mutation that is not under way'
    }
    if (entry.kind !== 'attempt.settled') return undefined
    const attempt = this.tables.get('contextManifests', entry.attempt)
    return attempt?.delivery === 'attempted' ? undefined : 'settles an attempt that is not under way'
  }
}
