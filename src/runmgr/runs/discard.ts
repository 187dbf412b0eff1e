import { Problem } from '../../protocol/errors.js'
import type { Fact } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Reply } from '../../protocol/types.js'
import { selectStepsByUid } from '../../store/queries/steps.js'
import { LineageLoader } from '../lineage/load.js'
import { type RequestContext, write } from '../request/context.js'
import { nextRecord, readAgain, requireState } from '../request/find.js'

export async function discardSteps(
  context: RequestContext,
  runId: string,
  request: Parsed<'discard'>,
): Promise<Reply<'discard'>> {
  const before = await requireState(context, { run: runId })
  return write(context, {
    exclusive: true,
    async plan(tx) {
      const { uid: run, stepCount, discardCount } = await readAgain(tx, before)
      // With their ancestors, since the way from one step of this run to another may lead through a second run.
      const { steps, graph } = await new LineageLoader(tx, { edgesOnly: true }).needRun(run, stepCount).load()
      const uidsById = new Map(steps.filter((step) => step.run === run).map(({ id, uid }) => [id, uid]))
      const named = request.steps.map((id, index) => {
        const uid = uidsById.get(id)
        if (!uid) throw new Problem('not_found', `steps[${index}] names no step of this run.`)
        return uid
      })
      const discarded = graph.parentsFirst(graph.descendants(named).filter((step) => step.run === run))
      const uids = discarded.filter(({ status }) => status !== 'discarded').map(({ uid }) => uid)
      const facts = (await selectStepsByUid(tx, { uids })).map(
        (step): Fact => ({
          kind: 'step.discarded',
          ...nextRecord(step),
          closedAfter: step.closedAfter ?? stepCount,
          discardNo: discardCount + 1,
        }),
      )
      return { facts, result: { discarded: discarded.map(({ id }) => id) } }
    },
  })
}
