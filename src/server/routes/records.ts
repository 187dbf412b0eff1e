import { incidentReportSchema, incidentsQuerySchema } from '../../protocol/incidents.js'
import { replies } from '../../protocol/replies.js'
import { requests } from '../../protocol/requests.js'
import { incidentReport } from '../../reports/incidents/report.js'
import { getDecision, listDecisions } from '../../runmgr/admin/decisions.js'
import { getProject } from '../../runmgr/admin/projects.js'
import { listImpact } from '../../runmgr/lineage/impact.js'
import { getAttempt } from '../../runmgr/runs/attempts.js'
import { getRun, listRuns } from '../../runmgr/runs/runs.js'
import { getStep, listSteps } from '../../runmgr/runs/steps.js'
import { PATIENT_MS, PROJECT } from '../route.js'
import { viewerGet } from './kinds.js'

export const recordRoutes = [
  viewerGet({
    operationId: 'getProject',
    path: PROJECT,
    summary: 'Get a project',
    output: replies.project,
    handle: ({ context }) => getProject(context),
  }),
  viewerGet({
    operationId: 'listRuns',
    path: `${PROJECT}/runs`,
    summary: 'List runs, oldest first',
    input: requests.page,
    output: replies.runs,
    handle: ({ context, input }) => listRuns(context, input),
  }),
  viewerGet({
    operationId: 'getRun',
    path: `${PROJECT}/runs/{run}`,
    summary: 'Get a run',
    output: replies.run,
    handle: ({ context, id }) => getRun(context, id),
  }),
  viewerGet({
    operationId: 'listSteps',
    path: `${PROJECT}/runs/{run}/steps`,
    summary: "List a run's steps, oldest first",
    input: requests.page,
    output: replies.steps,
    handle: ({ context, id, input }) => listSteps(context, id, input),
  }),
  viewerGet({
    operationId: 'getStep',
    path: `${PROJECT}/steps/{step}`,
    summary: 'Get a step',
    output: replies.step,
    handle: ({ context, id }) => getStep(context, id),
  }),
  viewerGet({
    operationId: 'getAttempt',
    path: `${PROJECT}/attempts/{attempt}`,
    summary: 'Get an attempt and its manifest',
    output: replies.attempt,
    handle: ({ context, id }) => getAttempt(context, id),
  }),
  viewerGet({
    operationId: 'listDecisions',
    path: `${PROJECT}/decisions`,
    summary: 'List decisions, oldest first',
    input: requests.page,
    output: replies.decisions,
    handle: ({ context, input }) => listDecisions(context, input),
  }),
  viewerGet({
    operationId: 'getDecision',
    path: `${PROJECT}/decisions/{id}`,
    summary: 'Get a decision',
    output: replies.decision,
    handle: ({ context, id }) => getDecision(context, id),
  }),
  viewerGet({
    operationId: 'listImpact',
    path: `${PROJECT}/impact`,
    summary: 'List every step with a source in its lineage',
    input: requests.impact,
    output: replies.steps,
    timeoutMs: PATIENT_MS,
    handle: ({ context, input }) => listImpact(context, input),
  }),
  viewerGet({
    operationId: 'reportIncidents',
    path: `${PROJECT}/incidents`,
    summary: 'Report the edits, lost rights and outages of a period, and what each hit',
    input: incidentsQuerySchema,
    output: incidentReportSchema,
    timeoutMs: PATIENT_MS,
    handle: ({ context, input }) => incidentReport(context, input),
  }),
]
