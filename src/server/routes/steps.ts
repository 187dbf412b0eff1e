import { replies } from '../../protocol/replies.js'
import { requests } from '../../protocol/requests.js'
import { settleAttempt, startAttempt } from '../../runmgr/attempts.js'
import { openEvidence, read } from '../../runmgr/reading/reads.js'
import { announceWrite } from '../../runmgr/reading/writes.js'
import { finishStep, startStep } from '../../runmgr/steps.js'
import { PROJECT, route } from '../route.js'

export const stepRoutes = [
  route({
    operationId: 'startStep',
    method: 'post',
    path: `${PROJECT}/runs/{run}/steps`,
    summary: 'Start a step (a gate)',
    role: 'engine',
    input: requests.step,
    output: replies.startedStep,
    status: 201,
    handle: ({ call, id, input }) => startStep(call, id, input),
  }),
  route({
    operationId: 'read',
    method: 'post',
    path: `${PROJECT}/steps/{step}/read`,
    summary: "Read sources into a step's lineage",
    role: 'engine',
    input: requests.read,
    output: replies.read,
    handle: ({ call, id, input }) => read(call, id, input),
  }),
  route({
    operationId: 'startAttempt',
    method: 'post',
    path: `${PROJECT}/steps/{step}/attempts`,
    summary: "Record a model call's manifest before it is made (a gate)",
    role: 'engine',
    input: requests.attempt,
    output: replies.startedAttempt,
    status: 201,
    handle: ({ call, id, input }) => startAttempt(call, id, input),
  }),
  route({
    operationId: 'openEvidence',
    method: 'post',
    path: `${PROJECT}/attempts/{attempt}/evidence`,
    summary: 'Open a reference that was offered to the model',
    role: 'engine',
    input: requests.evidence,
    output: replies.evidence,
    handle: ({ call, id, input }) => openEvidence(call, id, input),
  }),
  route({
    operationId: 'settleAttempt',
    method: 'post',
    path: `${PROJECT}/attempts/{attempt}/settle`,
    summary: 'Say how a model call ended',
    role: 'engine',
    input: requests.settle,
    output: replies.attempt,
    handle: ({ call, id, input }) => settleAttempt(call, id, input),
  }),
  route({
    operationId: 'announceWrite',
    method: 'post',
    path: `${PROJECT}/steps/{step}/writes`,
    summary: "Announce a step's own edit of a source",
    role: 'engine',
    input: requests.write,
    output: replies.write,
    status: 201,
    handle: ({ call, id, input }) => announceWrite(call, id, input),
  }),
  route({
    operationId: 'finishStep',
    method: 'post',
    path: `${PROJECT}/steps/{step}/finish`,
    summary: 'Close a step and bind its output',
    role: 'engine',
    input: requests.finish,
    output: replies.step,
    handle: ({ call, id, input }) => finishStep(call, id, input),
  }),
]
