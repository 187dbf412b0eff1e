import { z } from 'zod'
import { replies } from '../../protocol/replies.js'
import { requests } from '../../protocol/requests.js'
import { erase } from '../../runmgr/admin/erase.js'
import { PATIENT_MS, PROJECT, route } from '../route.js'

/** RFC 3339 also has a lower-case `t` and `z`, a space for the `T`, and leap seconds. */
function withPlainTime(body: unknown): unknown {
  const { idleBefore } = Object(body) as { idleBefore?: unknown }
  if (typeof idleBefore !== 'string') return body
  const plain = idleBefore.replace(/^(.{10})[t ]/, '$1T').replace(/z$/, 'Z')
  return { ...Object(body), idleBefore: plain.replace(/^(.{16}):60(\.\d+)?(?=[Z+-])/, '$1:59.999') }
}

export const eraseRoutes = [
  route({
    operationId: 'erase',
    method: 'post',
    path: `${PROJECT}/erase`,
    summary: "Delete an actor's runs, or idle runs, with all their records",
    role: 'admin',
    input: z.preprocess(withPlainTime, requests.erase),
    output: replies.erase,
    timeoutMs: 10 * PATIENT_MS,
    handle: ({ context, input }) => erase(context, input),
  }),
]
