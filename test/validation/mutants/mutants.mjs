// Small patches that each break one promise. `from` must occur exactly once in `file`, and the result must compile.
// `test` is a test file and a part of the name of the test in it that must then fail.
// `rule` is the number of one of the gateway's rules, or the name of the part that is broken.
import { aiSdk } from './ai-sdk.mjs'
import { audience } from './audience.mjs'
import { changes } from './changes.mjs'
import { client } from './client.mjs'
import { langchain } from './langchain.mjs'
import { langgraph } from './langgraph.mjs'
import { renditions } from './renditions.mjs'
import { rereading } from './rereading.mjs'
import { rights } from './rights.mjs'
import { rules } from './rules.mjs'
import { temporal } from './temporal.mjs'

const of = (rule, list) => list.map((mutant) => ({ rule, ...mutant }))

export const mutants = [
  ...rules,
  ...of('renditions', renditions),
  ...of('changes', changes),
  ...of('rights', rights),
  ...of('audience', audience),
  ...of('client', client),
  ...of('langgraph', langgraph),
  ...of('langchain', langchain),
  ...of('ai-sdk', aiSdk),
  ...of('temporal', temporal),
  ...of('rereading', rereading),
]
