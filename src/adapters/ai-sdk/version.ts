// The adapter takes the SDK's values through `import * as ai`, so that it loads beside any version and can say this.
import manifest from 'ai/package.json' with { type: 'json' }

/** By major version: the oldest release that was tested, and the specifications of the models that it runs. */
const SUPPORTED = [
  { oldest: '6.0.347', specifications: ['v2', 'v3'] },
  { oldest: '7.1.5', specifications: ['v2', 'v3', 'v4'] },
]

const majorOf = (version: string) => Number.parseInt(version, 10)

/** Throws for any other version of the SDK, which could run a model or a tool in a way that has no gate. */
export function supportedSpecifications(version: string = manifest.version): readonly string[] {
  const match = SUPPORTED.find(
    ({ oldest }) => majorOf(oldest) === majorOf(version) && version.localeCompare(oldest, 'en', { numeric: true }) >= 0,
  )
  if (match) return match.specifications
  const needed = SUPPORTED.map(({ oldest }) => `ai@^${oldest}`).join(' or ')
  throw new Error(`The AI SDK adapter needs ${needed}, but ai@${version} is installed.`)
}
