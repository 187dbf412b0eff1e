import fc from 'fast-check'
import { expect, test } from 'vitest'
import { canonicalJson } from '../../../src/protocol/digest.js'
import { leafOf } from '../../../src/store/append.js'
import { stores } from '../../support/scratch.js'
import { auditAfter } from '../audit.js'
import { histories } from '../model/history.js'
import { openStage } from '../model/replay.js'
import { patience, runs } from '../settings.js'

const withManyStarts = histories.filter(({ lines }) => {
  const starts = lines.filter((line) => 'path' in line && line.expected.step === 'open').length
  return starts >= 6 && starts <= 12 && !lines.some((line) => 'path' in line && line.path === '/erase')
})

test.for(stores)('the audit rejects an honest history with any start removed or doubled, on %s', patience, (store) =>
  fc.assert(
    fc.asyncProperty(withManyStarts, async ({ lines }) => {
      const stage = await openStage(store)
      await stage.replay(lines)
      const gateway = stage.gateway()
      expect((await auditAfter(gateway, async () => {})).findings).toEqual([])
      const starts = await gateway.services.runtime.store.reader.query<any>(
        `select seq, project, run, body, created_at from ledger_entries where leaf like '%.started"%'`,
      )
      expect(starts.length).toBeGreaterThan(6)
      for (const { seq, ...row } of starts) {
        // With a salt of its own, the copy is a sound entry in all but its place in the history.
        const entry = { ...JSON.parse(row.body), salt: 'another' }
        const body = canonicalJson(entry)
        const tamperings = {
          removed: (tx) => tx.query(`delete from ledger_entries where seq = ${seq}`),
          doubled: (tx) => tx.insert('ledgerEntries', [{ ...row, body, leaf: leafOf(entry, body) }]),
        }
        for (const [how, tamper] of Object.entries(tamperings)) {
          const { findings } = await auditAfter(gateway, tamper)
          expect(findings, `${entry.kind} ${entry.id} ${how}`).not.toEqual([])
        }
      }
      await gateway.stop()
    }),
    { ...runs(1), endOnFailure: true },
  ),
)
