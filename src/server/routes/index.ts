import type { Route } from '../route.js'
import { adminRoutes } from './admin.js'
import { ledgerRoutes } from './ledger.js'
import { recordRoutes } from './records.js'
import { runRoutes } from './runs.js'
import { stepRoutes } from './steps.js'

export const routes: Route[] = [...runRoutes, ...stepRoutes, ...recordRoutes, ...ledgerRoutes, ...adminRoutes]
