import { replies } from '../../protocol/replies.js'
import { requests } from '../../protocol/requests.js'
import { createKey, deleteKey, listKeys } from '../../runmgr/admin/keys.js'
import { beginEpoch, putProject } from '../../runmgr/admin/projects.js'
import { liftRevocation, listRevocations, revoke } from '../../runmgr/admin/revocations.js'
import { PROJECT, route } from '../route.js'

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
  route({
    operationId: 'beginEpoch',
    method: 'post',
    path: `${PROJECT}/epoch`,
    summary: 'Make every earlier step unusable',
    role: 'admin',
    input: requests.empty,
    output: replies.project,
    handle: ({ context }) => beginEpoch(context),
  }),
  route({
    operationId: 'revoke',
    method: 'post',
    path: `${PROJECT}/revocations`,
    summary: 'Deny a source or an actor, whatever the provider says',
    role: 'admin',
    input: requests.revocation,
    output: replies.revocation,
    status: 201,
    handle: ({ context, input }) => revoke(context, input),
  }),
  route({
    operationId: 'listRevocations',
    method: 'get',
    path: `${PROJECT}/revocations`,
    summary: 'List standing revocations',
    role: 'viewer',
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
  route({
    operationId: 'createKey',
    method: 'post',
    path: '/v1/keys',
    summary: 'Make a key, which is shown this once',
    role: 'admin',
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
]
