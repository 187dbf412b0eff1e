import { expect, test } from 'vitest'
import { Replay } from '../../src/ledger/audit/replay.js'
import { toEntry } from '../../src/store/append.js'

const run = { kind: 'run.started', run: 'r', id: 'run', actor: 'alice', origin: 'user', labels: {} }
const ofStep = (kind: string, record: number, more = {}) => ({ kind, run: 'r', step: 's', record, ...more })
const start = ofStep('step.started', 1, { id: 'draft', name: 'draft', ordinal: 1, epoch: 1, uses: [] })
const read = (record: number) => ofStep('step.read', record, { receipts: [] })
const finish = ofStep('step.finished', 2, { status: 'succeeded' })
const close = (status: string) => ({ kind: 'run.closed', run: 'r', status })
const decide = (verdict: string, stepId?: string) => ({
  kind: 'decision',
  id: 'd',
  run: 'r',
  verdict,
  stepId,
  details: {},
})

/** As in the audit, each run has a replay of its own. */
function replay(...facts: any[]) {
  const replays: Record<string, Replay> = {}
  return facts.flatMap((fact, index) => {
    replays[fact.run] ??= new Replay()
    const violation = replays[fact.run].add(toEntry(fact, 'default', '2030-01-01T00:00:00Z'), `entry ${index}`)
    return violation ? { index, violation } : []
  })
}

test('an ended run may still deny, discard and be halted', () => {
  const discard = ofStep('step.discarded', 3, { discardNo: 1 })
  expect(replay(run, start, finish, close('ended'), decide('deny'), discard, close('halted'))).toEqual([])
})

test.each([
  ['starts step draft twice', [run, start, start]],
  ['starts step draft twice', [run, start, { ...start, step: 't', ordinal: 2 }]],
  ['starts step draft again after it closed', [run, start, finish, start]],
  ['starts step draft out of order', [run, { ...start, ordinal: 2 }]],
  ['is work in step draft after it closed', [run, start, finish, read(3)]],
  ['is record 3 of step draft, out of order', [run, start, read(3)]],
  ['is work in a step that has not started', [run, read(1)]],
  ['is work in a run that has not started', [start]],
  ['is work in run run after it closed', [run, close('ended'), start]],
  ['allows work in run run after it closed', [run, close('halted'), decide('allow')]],
  ['allows work in step draft after it closed', [run, start, finish, decide('allow', 'draft')]],
  ['closes run run and leaves step draft open', [run, start, close('ended')]],
  ['closes run run, which is halted', [run, close('halted'), close('ended')]],
  ['settles an attempt that is not under way', [run, start, ofStep('attempt.settled', 2, { attempt: 'a' })]],
  ['starts run run twice', [run, run]],
])('the last entry %s', (violation, facts) => {
  expect(replay(...facts)).toEqual([{ index: facts.length - 1, violation }])
})
