import type { Context } from 'hono'
import { z } from 'zod'
import { toChart } from '../../reports/chart.js'
import type { Explanation } from '../../reports/explain.js'
import { count } from '../../reports/text.js'
import { Diagram, layOut } from '../drawing/diagram.js'
import { foldToPath } from '../drawing/fold.js'
import { PathList } from '../drawing/path-list.js'
import { Rails } from '../drawing/rails.js'
import { type Links, withQuery } from '../links.js'
import { queryOf } from '../page.js'
import { Card, Choices, Empty } from './basics.js'

/** A diagram that fits the page, and where that can't show all, a row for each step. */
export function LineageCards({ explanation, http, links }: { explanation: Explanation; http: Context; links: Links }) {
  const { steps, gate, isPartial } = explanation.lineage
  if (steps.length === 0 && !gate?.sources.length && !gate?.unknown.length) {
    return explanation.kind === 'run' ? (
      <Card title="Lineage">
        <Empty title="No steps yet">
          They show here once the engine calls <code>run.step()</code>.
        </Empty>
      </Card>
    ) : null
  }
  const chart = toChart(explanation)
  const path = foldToPath(chart, explanation.answer?.decision.reasons ?? [], isPartial)
  const layout = layOut(chart, path, isPartial)
  const onPath = steps.filter(({ isOnPath }) => isOnPath)
  const canNarrow = onPath.length > 0 && onPath.length < steps.length
  const isNarrowed = canNarrow && queryOf(http, { show: z.string().optional() }).show === 'path'
  const choices = canNarrow && (
    <Choices
      label="Steps to show"
      choices={[
        [`All ${steps.length}`, `${http.req.path}#steps`, !isNarrowed],
        [`${onPath.length} on the path`, `${withQuery(http.req.path, { show: 'path' })}#steps`, isNarrowed],
      ]}
    />
  )
  const legend = onPath.length > 0 ? 'Red is the path from the fault to the gate.' : 'Arrows lead to what used it.'
  return (
    <>
      {isPartial && (
        <p class="notice">
          This lineage is large. Shown are {count(steps.length, 'step')} and some of their sources: those at fault
          first, then the nearest.
        </p>
      )}
      {layout && (
        <div class="wide-only">
          <Card title={layout.isWhole ? 'Lineage' : 'The path, in short'} note={legend}>
            <Diagram layout={layout} links={links} />
          </Card>
        </div>
      )}
      {path && (
        <div class="narrow-only">
          <Card title="The path, in short">
            <PathList ways={path.ways} links={links} />
          </Card>
        </div>
      )}
      {steps.length > 0 && (
        <div id="steps" class={layout?.isWhole ? 'narrow-only' : undefined}>
          <Card title="Steps, oldest first" note={choices || legend}>
            <Rails explanation={explanation} steps={isNarrowed ? onPath : steps} links={links} />
          </Card>
        </div>
      )}
    </>
  )
}
