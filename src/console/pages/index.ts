import type { Role } from '../../protocol/types.js'
import type { PageHandler } from '../page.js'
import { actorPage, eraseActor, erasurePage, revokeActor } from './actor.js'
import { decisionPage, decisionsPage } from './decisions.js'
import { findPage } from './find.js'
import { enforce, incidentsPage } from './incidents.js'
import { overviewPage } from './overview.js'
import { lift, revocationsPage } from './revocations.js'
import { haltRun, runPage, runsPage } from './runs.js'
import { revokeSource, sourcePage } from './source.js'
import { sourcesPage } from './sources.js'
import { downloadProof, stepPage } from './step.js'

/** Paths are below a project's. Each role is that of the API's route for the same thing. */
export const projectPages: [method: 'get' | 'post', path: string, role: Role, page: PageHandler][] = [
  ['get', '', 'viewer', overviewPage],
  ['get', '/find', 'viewer', findPage],
  ['get', '/incidents', 'viewer', incidentsPage],
  ['post', '/enforce', 'admin', enforce],
  ['get', '/decisions', 'viewer', decisionsPage],
  ['get', '/decisions/:id', 'viewer', decisionPage],
  ['get', '/runs', 'viewer', runsPage],
  ['get', '/runs/:id', 'viewer', runPage],
  ['post', '/runs/:id/halt', 'admin', haltRun],
  ['get', '/actor', 'viewer', actorPage],
  ['post', '/actor', 'admin', revokeActor],
  ['get', '/actor/erasure', 'admin', erasurePage],
  ['post', '/actor/erasure', 'admin', eraseActor],
  ['get', '/steps/:id', 'viewer', stepPage],
  ['get', '/steps/:id/proof', 'viewer', downloadProof],
  ['get', '/sources', 'viewer', sourcesPage],
  ['get', '/source', 'viewer', sourcePage],
  ['post', '/source', 'admin', revokeSource],
  ['get', '/revocations', 'viewer', revocationsPage],
  ['post', '/revocations/:id/lift', 'admin', lift],
]
