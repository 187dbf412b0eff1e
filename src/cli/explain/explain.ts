import { ConfigError } from '../../protocol/errors.js'
import { idSchema } from '../../protocol/values.js'
import { type Explanation, explain, type Kind, kindsOf } from '../../reports/explain.js'
import type { ReportContext } from '../../reports/paging.js'
import { asEscape, UNSEEN } from '../../reports/text.js'
import { Deadline } from '../../runtime/deadline.js'
import { loadConfig } from '../config.js'
import { withStore } from '../store.js'
import { toMermaid } from './mermaid.js'
import { toText } from './text.js'

const TIMEOUT_MS = 600_000

interface Options {
  project: string
  kind?: Kind
  json?: boolean
  mermaid?: boolean
  config?: string
}

async function explainId(context: ReportContext, id: string, wanted: Kind | undefined): Promise<Explanation> {
  const [kind, other] = (await kindsOf(context, id)).filter((found) => found === (wanted ?? found))
  if (other) throw new ConfigError(`${id} names both a ${kind} and a ${other}. Choose with --kind.`)
  if (kind) return explain(context, kind, id)
  const what = wanted ?? 'run, step or decision'
  throw new Error(`The project ${context.project} has no ${what} ${id}. Name another project with --project.`)
}

/** JSON leaves some characters as they are that a terminal acts on. */
const toJson = (explanation: Explanation): string => JSON.stringify(explanation).replace(UNSEEN, asEscape)

export async function printExplanation(id: string, options: Options): Promise<void> {
  for (const [name, value] of Object.entries({ 'The id': id, '--project': options.project })) {
    const { error } = idSchema.safeParse(value)
    if (error) throw new ConfigError(`${name} ${error.issues[0]?.message}.`)
  }
  const explanation = await withStore(loadConfig(options.config), (store) => {
    const deadline = new Deadline(TIMEOUT_MS, new AbortController().signal, () => {})
    return explainId({ store, project: options.project, deadline }, id, options.kind).finally(() => deadline.close())
  })
  console.log((options.json ? toJson : options.mermaid ? toMermaid : toText)(explanation))
}
