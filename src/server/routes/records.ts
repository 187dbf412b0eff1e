import { replies } from '../../protocol/replies.js'
import { requests } from '../../protocol/requests.js'
import { getDecision, listDecisions } from '../../runmgr/admin/decisions.js'
import { getProject } from '../../runmgr/admin/projects.js'
import { listImpact } from '../../runmgr/lineage/impact.js'
import { getAttempt } from '../../runmgr/runs/attempts.js'
import { getRun, listRuns } from '../../runmgr/runs/runs.js'
import { getStep, listSteps } from '../../runmgr/runs/steps.js'
import { PATIENT_MS, PROJECT, route } from '../route.js'

export const recordRoutes = [
  route({
    operationId: 'getProject',
    method: 'get',
    path: PROJECT,
    summary: 'Get a project',
    role: 'viewer',
    output: replies.project,
    handle: ({ context }) => getProject(context),
  }),
  route({
    operationId: 'listRuns',
    method: 'get',
    path: `${PROJECT}/runs`,
    summary: 'List runs, oldest first',
    role: 'viewer',
    input: requests.page,
    output: replies.runs,
    handle: ({ context, input }) => listRuns(context, input),
  }),
  route({
    operationId: 'getRun',
    method: 'get',
    path: `${PROJECT}/runs/{run}`,
    summary: 'Get a run',
    role: 'viewer',
    output: replies.run,
    handle: ({ context, id }) => getRun(context, id),
  }),
  route({
    operationId: 'listSteps',
    method: 'get',
    path: `${PROJECT}/runs/{run}/steps`,
    summary: "List a run's steps, oldest first",
    role: 'viewer',
    input: requests.page,
    output: replies.steps,
    handle: ({ context, id, input }) => listSteps(context, id, input),
  }),
  route({
    operationId: 'getStep',
    method: 'get',
    path: `${PROJECT}/steps/{step}`,
    summary: 'Get a step',
    role: 'viewer',
    output: replies.step,
    handle: ({ context, id }) => getStep(context, id),
  }),
  route({
    operationId: 'getAttempt',
    method: 'get',
    path: `${PROJECT}/attempts/{attempt}`,
    summary: 'Get an attempt and its manifest',
    role: 'viewer',
    output: replies.attempt,
    handle: ({ context, id }) => getAttempt(context, id),
  }),
  route({
    operationId: 'listDecisions',
    method: 'get',
    path: `${PROJECT}/decisions`,
    summary: 'List decisions, oldest first',
    role: 'viewer',
    input: requests.page,
    output: replies.decisions,
    handle: ({ context, input }) => listDecisions(context, input),
  }),
  route({
    operationId: 'getDecision',
    method: 'get',
    path: `${PROJECT}/decisions/{id}`,
    summary: 'Get a decision',
    role: 'viewer',
    output: replies.decision,
    handle: ({ context, id }) => getDecision(context, id),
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
    handle: ({ context, input }) => listImpact(context, input),
  }),
]
