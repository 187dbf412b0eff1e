import { replies } from '../../protocol/replies.js'
import { requests } from '../../protocol/requests.js'
import { erase } from '../../runmgr/erase.js'
import { PATIENT_MS, PROJECT, route } from '../route.js'

export const eraseRoutes = [
  route({
    operationId: 'erase',
    method: 'post',
    path: `${PROJECT}/erase`,
    summary: "Delete an actor's runs, or idle runs, with all their records",
    role: 'admin',
    input: requests.erase,
    output: replies.erase,
    timeoutMs: 10 * PATIENT_MS,
    handle: ({ call, input }) => erase(call, input),
  }),
]
