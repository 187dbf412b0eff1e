import { replies } from '../../protocol/replies.js'
import { requests } from '../../protocol/requests.js'
import { createKey, deleteKey, listKeys } from '../../runmgr/keys.js'
import { beginEpoch, putProject } from '../../runmgr/projects.js'
import { liftRevocation, listRevocations, revoke } from '../../runmgr/revocations.js'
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
    handle: ({ call, input }) => putProject(call, input),
  }),
  route({
    operationId: 'beginEpoch',
    method: 'post',
    path: `${PROJECT}/epoch`,
    summary: 'Make every earlier step unusable',
    role: 'admin',
    input: requests.empty,
    output: replies.project,
    handle: ({ call }) => beginEpoch(call),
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
    handle: ({ call, input }) => revoke(call, input),
  }),
  route({
    operationId: 'listRevocations',
    method: 'get',
    path: `${PROJECT}/revocations`,
    summary: 'List standing revocations',
    role: 'viewer',
    input: requests.page,
    output: replies.revocations,
    handle: ({ call, input }) => listRevocations(call, input),
  }),
  route({
    operationId: 'liftRevocation',
    method: 'delete',
    path: `${PROJECT}/revocations/{id}`,
    summary: 'Lift a revocation',
    role: 'admin',
    handle: ({ call, id }) => liftRevocation(call, id),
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
    handle: ({ call, input }) => createKey(call.store, input),
  }),
  route({
    operationId: 'listKeys',
    method: 'get',
    path: '/v1/keys',
    summary: 'List keys, without their secrets',
    role: 'admin',
    input: requests.page,
    output: replies.keys,
    handle: ({ call, input }) => listKeys(call.store, input),
  }),
  route({
    operationId: 'deleteKey',
    method: 'delete',
    path: '/v1/keys/{id}',
    summary: 'Delete a key',
    role: 'admin',
    handle: ({ call, id }) => deleteKey(call.store, id),
  }),
]
