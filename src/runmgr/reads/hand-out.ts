// Decides last on what was fetched, and records it before it is sent.
import type { Action, Fact } from '../../protocol/facts.js'
import { sourceKey } from '../../protocol/shapes.js'
import type { Source } from '../../protocol/types.js'
import type { Connection } from '../../store/database.js'
import type { RunState } from '../../store/queries/run-state.js'
import { runLock } from '../../store/write.js'
import { decide } from '../gate/decide.js'
import { EPOCH_CHANGED, revokedAmong, SOURCE_REVOKED } from '../gate/run-checks.js'
import type { RequestContext } from '../request/context.js'
import { assertOpen } from '../request/find.js'
import { planClosing } from '../runs/runs.js'
import { bare, type Fetched } from './fetch.js'
import { countRefusal } from './kill-switch.js'

async function withoutRevoked(tx: Connection, now: RunState, fetched: Fetched): Promise<Fetched> {
  const passed = [...fetched.items, ...fetched.references]
  const revoked = await revokedAmong(tx, now, passed)
  const isKept = (source: Source) => !revoked.has(sourceKey(source))
  const rejected = passed
    .filter((source) => !isKept(source))
    .map((source) => ({ ...SOURCE_REVOKED, source: bare(source) }))
  return {
    ...fetched,
    items: fetched.items.filter(isKept),
    references: fetched.references.filter(isKept),
    rejected: [...fetched.rejected, ...rejected],
  }
}

const countSources = ({ items, references, rejected, failed }: Fetched): number =>
  new Set([...items, ...references, ...[...rejected, ...failed].flatMap(({ source }) => source ?? [])].map(sourceKey))
    .size

interface Handout<State extends RunState, Result> {
  action: Extract<Action, 'resolve' | 'read' | 'evidence' | 'write' | 'mutation'>
  state: State
  fetched: Fetched
  /** Whether a rejected entry is reported beside the others, rather than denying the call. */
  partial: boolean
  /** Under the locks, before all else. It may throw. */
  recheck?(now: State, tx: Connection): Promise<void>
  grant(fetched: Fetched, now: State): { facts: Fact[]; result: Result }
}

/** The kill switch has tripped in work that does not hold the project's lock, which a halt needs. */
class NeedsProjectLock extends Error {}

function decideOn<State extends RunState, Result>(
  context: RequestContext,
  handout: Handout<State, Result>,
  exclusive: boolean,
): Promise<Result> {
  const { action, state, partial } = handout
  const isWatched = action === 'read' || action === 'evidence'
  return decide(context, {
    action,
    consumer: action === 'write' || action === 'mutation' ? 'tool' : 'prompt',
    state,
    checkedSources: countSources(handout.fetched),
    locks: [runLock(state.uid, state.step !== undefined)],
    exclusive,
    isGate: false,
    observable: false,
    async judge(now, tx) {
      await handout.recheck?.(now, tx)
      assertOpen(now)
      const { step } = now
      const hasMoved = now.projectVersion !== state.projectVersion
      const fetched = hasMoved ? await withoutRevoked(tx, now, handout.fetched) : handout.fetched
      const outdated = step && step.epoch !== now.epoch ? [step] : []
      const { facts, isTripped } = countRefusal(isWatched ? context.killSwitch : undefined, now, fetched)
      if (isTripped && !exclusive) throw new NeedsProjectLock()
      return {
        findings: {
          reasons: [
            ...outdated.map(({ id }) => ({ ...EPOCH_CHANGED, steps: [id] })),
            ...(partial ? [] : fetched.rejected),
            ...fetched.failed,
          ],
          redo: outdated.map(({ id, name }) => ({ step: id, name })),
        },
        grant: () => handout.grant(fetched, now),
        sequel: async (planned) =>
          isTripped
            ? [...facts, ...(await planClosing(tx, now, { status: 'halted', by: 'kill_switch' }, planned))]
            : facts,
      }
    },
  })
}

/** A refusal that trips the kill switch commits together with the halt, or not at all. */
export const handOut = <State extends RunState, Result>(
  context: RequestContext,
  handout: Handout<State, Result>,
): Promise<Result> =>
  decideOn(context, handout, false).catch((error) => {
    if (error instanceof NeedsProjectLock) return decideOn(context, handout, true)
    throw error
  })
