// The adapter takes the SDK's values through `import * as ai`, so that it loads beside any version and can say this.
import manifest from 'ai/package.json' with { type: 'json' }
import { assertSupported } from '../shared/versions.js'

/** The specifications of the models that this version of the SDK runs. Throws if the version is not supported. */
export function supportedSpecifications(installed: string = manifest.version): readonly string[] {
  assertSupported('AI SDK', [{ name: 'ai', installed, oldest: ['6.0.347', '7.1.5'] }])
  return installed.startsWith('6.') ? ['v2', 'v3'] : ['v2', 'v3', 'v4']
}
