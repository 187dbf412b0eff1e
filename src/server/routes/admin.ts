import { z } from 'zod'
import { replies } from '../../protocol/replies.js'
import { requests } from '../../protocol/requests.js'
import { erase } from '../../runmgr/admin/erase.js'
import { createKey, deleteKey, listKeys } from '../../runmgr/admin/keys.js'
import { beginEpoch, putProject } from '../../runmgr/admin/projects.js'
import { liftRevocation, listRevocations, revoke } from '../../runmgr/admin/revocations.js'
import { PATIENT_MS, PROJECT, route } from '../route.js'
import { adminPost, viewerGet } from './kinds.js'

/** RFC 3339 also has a lower-case `t` and `z`, a space for the `T`, and leap seconds. */
function withPlainTime(body: unknown): unknown {
  const { idleBefore } = Object(body) as { idleBefore?: unknown }
  if (typeof idleBefore !== 'string') return body
  const plain = idleBefore.replace(/^(.{10})[t ]/, '$1T').replace(/z$/, 'Z')
  return { ...Object(body), idleBefore: plain.replace(/^(.{16}):60(\.\d+)?(?=[Z+-])/, '$1:59.999') }
}

export const adminRoutes = [
  route({
    operationId: 'putProject',
    method: 'put',
    path: PROJECT,
    summary: 'Create a project, or set its status or mode',
    role: 'admin',
    input: requests.project,
    output: replies.project,
    handle: ({ context, input }) => putProject(context, input),
  }),
  adminPost({
    operationId: 'beginEpoch',
    path: `${PROJECT}/epoch`,
    summary: 'Make every earlier step unusable',
    input: requests.empty,
    output: replies.project,
    handle: ({ context }) => beginEpoch(context),
  }),
  adminPost({
    operationId: 'revoke',
    path: `${PROJECT}/revocations`,
    summary: 'Deny a source or an actor, whatever the provider says',
    input: requests.revocation,
    output: replies.revocation,
    status: 201,
    handle: ({ context, input }) => revoke(context, input),
  }),
  viewerGet({
    operationId: 'listRevocations',
    path: `${PROJECT}/revocations`,
    summary: 'List standing revocations',
    input: requests.page,
    output: replies.revocations,
    handle: ({ context, input }) => listRevocations(context, input),
  }),
  route({
    operationId: 'liftRevocation',
    method: 'delete',
    path: `${PROJECT}/revocations/{id}`,
    summary: 'Lift a revocation',
    role: 'admin',
    handle: ({ context, id }) => liftRevocation(context, id),
  }),
  adminPost({
    operationId: 'createKey',
    path: '/v1/keys',
    summary: 'Make a key, which is shown this once',
    input: requests.key,
    output: replies.newKey,
    status: 201,
    handle: ({ context, input }) => createKey(context.store, input),
  }),
  route({
    operationId: 'listKeys',
    method: 'get',
    path: '/v1/keys',
    summary: 'List keys, without their secrets',
    role: 'admin',
    input: requests.page,
    output: replies.keys,
    handle: ({ context, input }) => listKeys(context.store, input),
  }),
  route({
    operationId: 'deleteKey',
    method: 'delete',
    path: '/v1/keys/{id}',
    summary: 'Delete a key',
    role: 'admin',
    handle: ({ context, id }) => deleteKey(context.store, id),
  }),
  adminPost({
    operationId: 'erase',
    path: `${PROJECT}/erase`,
    summary: "Delete an actor's runs, or idle runs, with all their records",
    input: z.preprocess(withPlainTime, requests.erase),
    output: replies.erase,
    timeoutMs: 10 * PATIENT_MS,
    handle: ({ context, input }) => erase(context, input),
  }),
]
