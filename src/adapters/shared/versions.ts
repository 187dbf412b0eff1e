export interface EnginePackage {
  name: string
  installed: string
  /** The oldest tested release of each major version. Later releases of those major versions are taken too. */
  oldest: string[]
}

const isSupported = ({ installed, oldest }: EnginePackage) =>
  oldest.some(
    (release) =>
      Number.parseInt(installed, 10) === Number.parseInt(release, 10) &&
      installed.localeCompare(release, 'en', { numeric: true }) >= 0,
  )

/** Throws for any other version, which could run a model or a tool in a way that has no gate. */
export function assertSupported(adapter: string, packages: readonly EnginePackage[]): void {
  const other = packages.find((each) => !isSupported(each))
  if (!other) return
  const needed = packages.map(({ name, oldest }) => oldest.map((release) => `${name}@^${release}`).join(' or '))
  throw new Error(
    `The ${adapter} adapter needs ${needed.join(', ')}, but ${other.name}@${other.installed} is installed.`,
  )
}
