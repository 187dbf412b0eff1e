import { ConfigError } from '../../protocol/errors.js'
import { type Explanation, explain, type Kind, kindsOf } from '../../reports/explain.js'
import type { ReportContext } from '../../reports/paging.js'
import { assertId, type ReportOptions, toJson, withReportContext } from '../report.js'
import { toMermaid } from './mermaid.js'
import { toText } from './text.js'

interface Options extends ReportOptions {
  kind?: Kind
  mermaid?: boolean
}

async function explainId(context: ReportContext, id: string, wanted: Kind | undefined): Promise<Explanation> {
  const [kind, other] = (await kindsOf(context, id)).filter((found) => found === (wanted ?? found))
  if (other) throw new ConfigError(`${id} names both a ${kind} and a ${other}. Choose with --kind.`)
  if (kind) return explain(context, kind, id)
  const what = wanted ?? 'run, step or decision'
  throw new Error(`The project ${context.project} has no ${what} ${id}. Name another project with --project.`)
}

export async function printExplanation(id: string, options: Options): Promise<void> {
  assertId('The id', id)
  const explanation = await withReportContext(options, (context) => explainId(context, id, options.kind))
  console.log((options.json ? toJson : options.mermaid ? toMermaid : toText)(explanation))
}
