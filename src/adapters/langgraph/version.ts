// The adapter rests on how LangGraph runs a task, so it refuses a release on which it is not known to hold. It takes
// LangGraph's newer exports through `import *`, so that it loads beside an old release and can say this.
import core from '@langchain/core/package.json' with { type: 'json' }
import langgraph from '@langchain/langgraph/package.json' with { type: 'json' }

export interface Requirement {
  name: string
  installed: string
  /** The oldest release that passes the tests. Later ones of the same major version are taken too. */
  oldest: string
}

export const LANGGRAPH: Requirement[] = [
  { name: '@langchain/langgraph', installed: langgraph.version, oldest: '1.4.18' },
  { name: '@langchain/core', installed: core.version, oldest: '1.3.1' },
]

const isMet = ({ installed, oldest }: Requirement) =>
  Number.parseInt(installed, 10) === Number.parseInt(oldest, 10) &&
  installed.localeCompare(oldest, 'en', { numeric: true }) >= 0

export function assertSupported(adapter: string, requirements: readonly Requirement[]): void {
  const unmet = requirements.find((each) => !isMet(each))
  if (!unmet) return
  const needed = requirements.map(({ name, oldest }) => `${name}@^${oldest}`).join(', ')
  throw new Error(`The ${adapter} adapter needs ${needed}, but ${unmet.name}@${unmet.installed} is installed.`)
}
