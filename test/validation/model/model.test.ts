import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { reasonCodes } from '../../../src/protocol/reasons.js'
import { stores } from '../../support/scratch.js'
import { auditOf } from '../audit.js'
import { patience, runs } from '../settings.js'
import { histories, historiesWithoutRestarts } from './history.js'
import { openStage } from './replay.js'

const alone = { groups: histories.map((history) => [history]), options: runs(4) }
// They use the same ids at the same time, and so share queries and commits.
const together = { groups: fc.array(historiesWithoutRestarts, { minLength: 8, maxLength: 8 }), options: runs(4) }

describe.each(stores)('random histories get the answers of the model and pass the audit, on %s', (store) => {
  test.for(Object.entries({ 'one at a time, with restarts': alone, 'eight at a time': together }))(
    '%s',
    patience,
    async ([, { groups, options }]) => {
      const stage = await openStage(store)
      const property = fc.asyncProperty(groups, async (group) => {
        for (const replayed of await Promise.allSettled(group.map(({ lines }) => stage.replay(lines)))) {
          if (replayed.status === 'rejected') throw replayed.reason
        }
      })
      // Shrinking is slow. It stops in time for the shortest history so far to be shown.
      const inTime = fc.interruptAfterTimeLimit(patience.timeout - 30_000, { failOnInterrupt: true })
      await fc.assert(property, { ...options, plugins: [inTime] })
      expect((await auditOf(stage.gateway())).findings).toEqual([])
    },
  )
})

test('such histories reach every reason, refusal and kind of repair', patience, () => {
  const played = [alone, together].flatMap(({ groups, options }) => fc.sample(groups, options).flat())
  const lines = played.flatMap(({ lines }) => lines)
  const answers = lines.flatMap((line) => ('expected' in line ? line.expected : []))
  const seen = new Set(
    answers.flatMap(({ code, verdict, step, reasons = [], order, drop, results = [], discarded, erasedRuns }) => [
      ...[code, verdict, step],
      ...reasons.map((reason) => reason.split(' ')[0]),
      ...results.map(({ fresh }) => (fresh ? 'fresh' : 'stale')),
      ...reasons.map((reason) => / for \w/.test(reason) && `${reason.split(' ')[0]} for a member`),
      order?.length > 1 && 'redo in order',
      drop?.length > 0 && 'drop',
      discarded?.length > 1 && 'descendants discarded',
      erasedRuns > 0 && 'erasure',
    ]),
  )
  for (const excuse of played.flatMap(({ excuses }) => [...excuses])) seen.add(excuse)
  for (const line of lines) seen.add('release' in line ? `race ${line.release}` : Object.keys(line)[0])
  // The model knows no time, sizes or tokens.
  const beyondModel = ['limit_exceeded', 'deadline_exceeded', 'store_unavailable', 'overloaded', 'credentials_required']
  const wanted = [
    ...reasonCodes.filter((code) => !beyondModel.includes(code)),
    ...['id_conflict', 'step_closed', 'attempt_settled', 'receipt_rejected', 'not_found'],
    ...['allow', 'deny', 'would_deny', 'fresh', 'stale', 'succeeded', 'failed', 'unbound'],
    ...['redo in order', 'drop', 'descendants discarded', 'erasure', 'restart', 'race allowed', 'race refused'],
    ...['passage', 'reread', 'mutation', 'source_forbidden for a member', 'actor_revoked for a member'],
  ]
  expect(wanted.filter((it) => !seen.has(it))).toEqual([])
})
