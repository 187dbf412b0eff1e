import { replies } from '../../protocol/replies.js'
import { requests } from '../../protocol/requests.js'
import { filterUses, gateUses } from '../../runmgr/gate/consume.js'
import { resolve } from '../../runmgr/reads/reads.js'
import { discardSteps } from '../../runmgr/runs/discard.js'
import { startRun, stopRun } from '../../runmgr/runs/runs.js'
import { PROJECT } from '../route.js'
import { adminPost, engineCheck, enginePost } from './kinds.js'

export const runRoutes = [
  enginePost({
    operationId: 'startRun',
    path: `${PROJECT}/runs`,
    summary: 'Start a run for one actor',
    input: requests.run,
    output: replies.run,
    status: 201,
    handle: ({ context, input }) => startRun(context, input),
  }),
  engineCheck({
    operationId: 'resolve',
    path: `${PROJECT}/runs/{run}/resolve`,
    summary: 'Read or search for candidates, which enter no lineage yet',
    input: requests.resolve,
    output: replies.resolve,
    handle: ({ context, id, input }) => resolve(context, id, input),
  }),
  engineCheck({
    operationId: 'gate',
    path: `${PROJECT}/runs/{run}/gate`,
    summary: 'Check outputs before they are consumed (a gate)',
    input: requests.gate,
    output: replies.decision,
    handle: ({ context, id, input }) => gateUses(context, id, input),
  }),
  engineCheck({
    operationId: 'filter',
    path: `${PROJECT}/runs/{run}/filter`,
    summary: 'Tell which outputs are still fresh (a gate)',
    input: requests.filter,
    output: replies.filter,
    handle: ({ context, id, input }) => filterUses(context, id, input),
  }),
  enginePost({
    operationId: 'discard',
    path: `${PROJECT}/runs/{run}/discard`,
    summary: 'Discard steps, with their descendants in the run',
    input: requests.discard,
    output: replies.discard,
    handle: ({ context, id, input }) => discardSteps(context, id, input),
  }),
  enginePost({
    operationId: 'endRun',
    path: `${PROJECT}/runs/{run}/end`,
    summary: 'End a run; its outputs stay usable',
    work: 'closing',
    input: requests.empty,
    output: replies.run,
    handle: ({ context, id }) => stopRun(context, id, 'ended'),
  }),
  adminPost({
    operationId: 'haltRun',
    path: `${PROJECT}/runs/{run}/halt`,
    summary: 'Halt a run; its outputs become unusable',
    input: requests.empty,
    output: replies.run,
    handle: ({ context, id }) => stopRun(context, id, 'halted'),
  }),
]
