import { replies } from '../../protocol/replies.js'
import { requests } from '../../protocol/requests.js'
import { filterUses, gateUses } from '../../runmgr/gate/consume.js'
import { resolve } from '../../runmgr/reads/reads.js'
import { discardSteps } from '../../runmgr/runs/discard.js'
import { startRun, stopRun } from '../../runmgr/runs/runs.js'
import { PROJECT, route } from '../route.js'

export const runRoutes = [
  route({
    operationId: 'startRun',
    method: 'post',
    path: `${PROJECT}/runs`,
    summary: 'Start a run for one actor',
    role: 'engine',
    input: requests.run,
    output: replies.run,
    status: 201,
    handle: ({ context, input }) => startRun(context, input),
  }),
  route({
    operationId: 'resolve',
    method: 'post',
    path: `${PROJECT}/runs/{run}/resolve`,
    summary: 'Read or search for candidates, which enter no lineage yet',
    role: 'engine',
    work: 'check',
    input: requests.resolve,
    output: replies.resolve,
    handle: ({ context, id, input }) => resolve(context, id, input),
  }),
  route({
    operationId: 'gate',
    method: 'post',
    path: `${PROJECT}/runs/{run}/gate`,
    summary: 'Check outputs before they are consumed (a gate)',
    role: 'engine',
    work: 'check',
    input: requests.gate,
    output: replies.decision,
    handle: ({ context, id, input }) => gateUses(context, id, input),
  }),
  route({
    operationId: 'filter',
    method: 'post',
    path: `${PROJECT}/runs/{run}/filter`,
    summary: 'Tell which outputs are still fresh (a gate)',
    role: 'engine',
    work: 'check',
    input: requests.filter,
    output: replies.filter,
    handle: ({ context, id, input }) => filterUses(context, id, input),
  }),
  route({
    operationId: 'discard',
    method: 'post',
    path: `${PROJECT}/runs/{run}/discard`,
    summary: 'Discard steps, with their descendants in the run',
    role: 'engine',
    input: requests.discard,
    output: replies.discard,
    handle: ({ context, id, input }) => discardSteps(context, id, input),
  }),
  route({
    operationId: 'endRun',
    method: 'post',
    path: `${PROJECT}/runs/{run}/end`,
    summary: 'End a run; its outputs stay usable',
    role: 'engine',
    work: 'closing',
    input: requests.empty,
    output: replies.run,
    handle: ({ context, id }) => stopRun(context, id, 'ended'),
  }),
  route({
    operationId: 'haltRun',
    method: 'post',
    path: `${PROJECT}/runs/{run}/halt`,
    summary: 'Halt a run; its outputs become unusable',
    role: 'admin',
    input: requests.empty,
    output: replies.run,
    handle: ({ context, id }) => stopRun(context, id, 'halted'),
  }),
]
