// A test holds these types equal to the schema in settings.ts.
import type { ProviderEntry } from '../extension/entry-types.js'

/** The keys of the configuration file, less `listen`. Paths start from the current folder. */
export type GatewayOptions = {
  /** The path of a SQLite file, `:memory:`, or a postgres:// URL. Default: `./data/recheck.db`. */
  database?: string | undefined
  /** At most 3,000, which is the default. */
  deadlineMs?: number | undefined
  providers?: Record<string, ProviderEntry> | undefined
  killSwitch?: { burst: number; windowMs: number; ratio: number } | undefined
  ledger?: { keyFile?: string | undefined } | undefined
  watch?:
    | {
        schedule: string
        timezone?: string | undefined
        maxSweepsPerDay?: number | undefined
        webhook: { url: string; secret: string }
      }
    | undefined
  retention?: { idleDays: number } | undefined
}
