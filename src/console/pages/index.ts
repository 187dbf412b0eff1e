import type { Role } from '../../protocol/types.js'
import type { PageHandler } from '../page.js'
import { decisionPage, decisionsPage } from './decisions.js'
import { findPage } from './find.js'
import { overviewPage } from './overview.js'
import { lift, revocationsPage } from './revocations.js'
import { runPage, runsPage } from './runs.js'
import { revokeSource, sourcePage } from './source.js'
import { downloadProof, stepPage } from './step.js'

/** Paths are below a project's. Each role is that of the API's route for the same thing. */
export const projectPages: [method: 'get' | 'post', path: string, role: Role, page: PageHandler][] = [
  ['get', '', 'viewer', overviewPage],
  ['get', '/find', 'viewer', findPage],
  ['get', '/decisions', 'viewer', decisionsPage],
  ['get', '/decisions/:id', 'viewer', decisionPage],
  ['get', '/runs', 'viewer', runsPage],
  ['get', '/runs/:id', 'viewer', runPage],
  ['get', '/steps/:id', 'viewer', stepPage],
  ['get', '/steps/:id/proof', 'viewer', downloadProof],
  ['get', '/source', 'viewer', sourcePage],
  ['post', '/source', 'admin', revokeSource],
  ['get', '/revocations', 'viewer', revocationsPage],
  ['post', '/revocations/:id/lift', 'admin', lift],
]
