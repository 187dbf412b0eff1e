import { replies } from '../../protocol/replies.js'
import { requests } from '../../protocol/requests.js'
import { getAttempt } from '../../runmgr/attempts.js'
import { getDecision, listDecisions } from '../../runmgr/decisions.js'
import { listImpact } from '../../runmgr/impact.js'
import { getProject } from '../../runmgr/projects.js'
import { getRun, listRuns } from '../../runmgr/runs.js'
import { getStep, listSteps } from '../../runmgr/steps.js'
import { PATIENT_MS, PROJECT, route } from '../route.js'

export const recordRoutes = [
  route({
    operationId: 'getProject',
    method: 'get',
    path: PROJECT,
    summary: 'Get a project',
    role: 'viewer',
    output: replies.project,
    handle: ({ call }) => getProject(call),
  }),
  route({
    operationId: 'listRuns',
    method: 'get',
    path: `${PROJECT}/runs`,
    summary: 'List runs, oldest first',
    role: 'viewer',
    input: requests.page,
    output: replies.runs,
    handle: ({ call, input }) => listRuns(call, input),
  }),
  route({
    operationId: 'getRun',
    method: 'get',
    path: `${PROJECT}/runs/{run}`,
    summary: 'Get a run',
    role: 'viewer',
    output: replies.run,
    handle: ({ call, id }) => getRun(call, id),
  }),
  route({
    operationId: 'listSteps',
    method: 'get',
    path: `${PROJECT}/runs/{run}/steps`,
    summary: "List a run's steps, oldest first",
    role: 'viewer',
    input: requests.page,
    output: replies.steps,
    handle: ({ call, id, input }) => listSteps(call, id, input),
  }),
  route({
    operationId: 'getStep',
    method: 'get',
    path: `${PROJECT}/steps/{step}`,
    summary: 'Get a step',
    role: 'viewer',
    output: replies.step,
    handle: ({ call, id }) => getStep(call, id),
  }),
  route({
    operationId: 'getAttempt',
    method: 'get',
    path: `${PROJECT}/attempts/{attempt}`,
    summary: 'Get an attempt and its manifest',
    role: 'viewer',
    output: replies.attempt,
    handle: ({ call, id }) => getAttempt(call, id),
  }),
  route({
    operationId: 'listDecisions',
    method: 'get',
    path: `${PROJECT}/decisions`,
    summary: 'List decisions, oldest first',
    role: 'viewer',
    input: requests.page,
    output: replies.decisions,
    handle: ({ call, input }) => listDecisions(call, input),
  }),
  route({
    operationId: 'getDecision',
    method: 'get',
    path: `${PROJECT}/decisions/{id}`,
    summary: 'Get a decision',
    role: 'viewer',
    output: replies.decision,
    handle: ({ call, id }) => getDecision(call, id),
  }),
  route({
    operationId: 'listImpact',
    method: 'get',
    path: `${PROJECT}/impact`,
    summary: 'List every step with a source in its lineage',
    role: 'viewer',
    input: requests.impact,
    output: replies.steps,
    timeoutMs: PATIENT_MS,
    handle: ({ call, input }) => listImpact(call, input),
  }),
]
