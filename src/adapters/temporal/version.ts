// Workflows load this too, so it asks the one package that they share with the worker. Temporal's must all have one version.
import manifest from '@temporalio/common/package.json' with { type: 'json' }
import { assertSupported } from '../shared/versions.js'

export function assertTemporalSupported(installed: string = manifest.version): void {
  assertSupported('Temporal', [{ name: '@temporalio/common', installed, oldest: ['1.27.0'] }])
}
