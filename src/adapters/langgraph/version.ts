// The adapter rests on how LangGraph runs a task, so it refuses a release on which it is not known to hold. It takes
// LangGraph's newer exports through `import *`, so that it loads beside an old release and can say this.
import core from '@langchain/core/package.json' with { type: 'json' }
import langgraph from '@langchain/langgraph/package.json' with { type: 'json' }
import type { EnginePackage } from '../shared/versions.js'

export const LANGGRAPH: EnginePackage[] = [
  { name: '@langchain/langgraph', installed: langgraph.version, oldest: ['1.4.18'] },
  { name: '@langchain/core', installed: core.version, oldest: ['1.3.1'] },
]
