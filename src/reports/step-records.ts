import type { Receipt } from '../protocol/facts.js'
import type { Attempt } from '../protocol/types.js'
import { receiptOf } from '../runmgr/request/views.js'
import { selectAttemptsOfStep, selectReceiptsOfStep } from '../store/queries/reports/records.js'
import { findStep } from '../store/queries/steps.js'
import type { ReportContext } from './paging.js'

export const MAX_RECORDS = 100

export interface StepRecords {
  receipts: Receipt[]
  attempts: (Pick<Attempt, 'id' | 'delivery' | 'promptSha256'> & { model: string | null })[]
  isPartial: boolean
}

/** What one step itself read and sent. */
export async function stepRecords({ store, project }: ReportContext, id: string): Promise<StepRecords> {
  const wanted = { step: (await findStep(store.reader, project, id))?.uid ?? '', limit: MAX_RECORDS + 1 }
  const receipts = await selectReceiptsOfStep(store.reader, wanted)
  const attempts = await selectAttemptsOfStep(store.reader, wanted)
  return {
    receipts: receipts.slice(0, MAX_RECORDS).map(receiptOf),
    attempts: attempts.sort((a, b) => a.record - b.record).slice(0, MAX_RECORDS),
    isPartial: Math.max(receipts.length, attempts.length) > MAX_RECORDS,
  }
}
