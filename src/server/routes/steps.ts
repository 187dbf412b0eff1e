import { replies } from '../../protocol/replies.js'
import { requests } from '../../protocol/requests.js'
import { endMutation, startMutation } from '../../runmgr/reads/mutations.js'
import { openEvidence, read } from '../../runmgr/reads/reads.js'
import { announceWrite } from '../../runmgr/reads/writes.js'
import { settleAttempt, startAttempt } from '../../runmgr/runs/attempts.js'
import { finishStep, startStep } from '../../runmgr/runs/steps.js'
import { PROJECT } from '../route.js'
import { engineCheck, enginePost } from './kinds.js'

export const stepRoutes = [
  engineCheck({
    operationId: 'startStep',
    path: `${PROJECT}/runs/{run}/steps`,
    summary: 'Start a step (a gate)',
    input: requests.step,
    output: replies.startedStep,
    status: 201,
    handle: ({ context, id, input }) => startStep(context, id, input),
  }),
  engineCheck({
    operationId: 'read',
    path: `${PROJECT}/steps/{step}/read`,
    summary: "Read sources into a step's lineage",
    input: requests.read,
    output: replies.read,
    handle: ({ context, id, input }) => read(context, id, input),
  }),
  engineCheck({
    operationId: 'startAttempt',
    path: `${PROJECT}/steps/{step}/attempts`,
    summary: "Record a model call's manifest before it is made (a gate)",
    input: requests.attempt,
    output: replies.startedAttempt,
    status: 201,
    handle: ({ context, id, input }) => startAttempt(context, id, input),
  }),
  engineCheck({
    operationId: 'openEvidence',
    path: `${PROJECT}/attempts/{attempt}/evidence`,
    summary: 'Open a reference that was offered to the model',
    input: requests.evidence,
    output: replies.evidence,
    handle: ({ context, id, input }) => openEvidence(context, id, input),
  }),
  enginePost({
    operationId: 'settleAttempt',
    path: `${PROJECT}/attempts/{attempt}/settle`,
    summary: 'Say how a model call ended',
    work: 'closing',
    input: requests.settle,
    output: replies.attempt,
    handle: ({ context, id, input }) => settleAttempt(context, id, input),
  }),
  engineCheck({
    operationId: 'announceWrite',
    path: `${PROJECT}/steps/{step}/writes`,
    summary: "Announce a step's own edit of a source",
    input: requests.write,
    output: replies.write,
    status: 201,
    handle: ({ context, id, input }) => announceWrite(context, id, input),
  }),
  engineCheck({
    operationId: 'startMutation',
    path: `${PROJECT}/steps/{step}/mutations`,
    summary: "Begin a step's own edit whose result is not known beforehand",
    input: requests.mutation,
    output: replies.mutation,
    status: 201,
    handle: ({ context, id, input }) => startMutation(context, id, input),
  }),
  engineCheck({
    operationId: 'endMutation',
    path: `${PROJECT}/mutations/{mutation}/end`,
    summary: "Take what has changed since a mutation began as its step's own edit",
    input: requests.empty,
    output: replies.endedMutation,
    handle: ({ context, id }) => endMutation(context, id),
  }),
  enginePost({
    operationId: 'finishStep',
    path: `${PROJECT}/steps/{step}/finish`,
    summary: 'Close a step and bind its output',
    work: 'closing',
    input: requests.finish,
    output: replies.step,
    handle: ({ context, id, input }) => finishStep(context, id, input),
  }),
]
