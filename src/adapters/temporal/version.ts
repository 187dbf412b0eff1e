// Workflows load this too, so it asks the one package that they share with the worker. Temporal's must all have one version.
import manifest from '@temporalio/common/package.json' with { type: 'json' }

const OLDEST = '1.27.0'

/** Throws for any other version of the SDK, which could run an activity in a way that has no gate. */
export function assertSupported(version: string = manifest.version): void {
  if (version.startsWith('1.') && version.localeCompare(OLDEST, 'en', { numeric: true }) >= 0) return
  throw new Error(`The Temporal adapter needs @temporalio/* ^${OLDEST}, but ${version} is installed.`)
}
