// What the commands that print a report share.
import { ConfigError } from '../protocol/errors.js'
import { idSchema } from '../protocol/values.js'
import type { ReportContext } from '../reports/paging.js'
import { asEscape, UNSEEN } from '../reports/text.js'
import { Deadline } from '../runtime/deadline.js'
import { loadConfig } from './config.js'
import { withStore } from './store.js'

const TIMEOUT_MS = 600_000

export interface ReportOptions {
  project: string
  json?: boolean
  config?: string
}

export function assertId(name: string, value: string): void {
  const { error } = idSchema.safeParse(value)
  if (error) throw new ConfigError(`${name} ${error.issues[0]?.message}.`)
}

export function withReportContext<Report>(
  { project, config }: ReportOptions,
  make: (context: ReportContext) => Promise<Report>,
) {
  assertId('--project', project)
  return withStore(loadConfig(config), (store) => {
    const deadline = new Deadline(TIMEOUT_MS, new AbortController().signal, () => {})
    return make({ store, project, deadline }).finally(() => deadline.close())
  })
}

/** JSON leaves some characters as they are that a terminal acts on. */
export const toJson = (report: object): string => JSON.stringify(report).replace(UNSEEN, asEscape)
