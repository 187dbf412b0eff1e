import { join } from 'node:path'
import { audit } from '../../src/ledger/audit/audit.js'
import type { Connection } from '../../src/store/database.js'
import type { startGateway } from '../support/gateway.js'

type Gateway = Awaited<ReturnType<typeof startGateway>>

const optionsOf = ({ dir }: Gateway) => ({ keyFiles: [join(dir, 'ledger.key')] })

export const auditOf = (gateway: Gateway) => audit(gateway.services.runtime.store, optionsOf(gateway))

/** Audits the store as `tamper` leaves it, then takes the change back. */
export async function auditAfter(gateway: Gateway, tamper: (tx: Connection) => Promise<unknown>) {
  const { store } = gateway.services.runtime
  const takeBack = new Error('taken back')
  let report!: Awaited<ReturnType<typeof audit>>
  await store
    .transaction([], async (tx) => {
      await tamper(tx)
      report = await audit({ ...store, snapshot: (body) => body(tx) }, optionsOf(gateway))
      throw takeBack
    })
    .catch((error) => {
      if (error !== takeBack) throw error
    })
  return report
}
