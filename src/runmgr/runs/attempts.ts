import { canonicalJson, sha256 } from '../../protocol/digest.js'
import { Problem } from '../../protocol/errors.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Attempt, Reply } from '../../protocol/types.js'
import type { Connection } from '../../store/database.js'
import { type AttemptRow, findAttempt, selectManifest } from '../../store/queries/attempts.js'
import { newUid } from '../../store/uid.js'
import { idLock } from '../../store/work.js'
import { gate } from '../gate/gate.js'
import type { RequestContext } from '../request/context.js'
import { currentStep, nextRecord, requireAttempt, requireOpen, requireStep } from '../request/find.js'
import { receiptOf, showAttempt } from '../request/views.js'
import { closingWork } from './closing.js'
import { receiptsOf } from './manifest.js'

async function loadAttempt(connection: Connection, attempt: AttemptRow, stepId: string): Promise<Attempt> {
  const receipts = await selectManifest(connection, { step: attempt.step, attempt: attempt.uid })
  return showAttempt(attempt, stepId, receipts.map(receiptOf))
}

const alreadySettled = ({ delivery }: AttemptRow) =>
  new Problem('attempt_settled', `The attempt is already settled as ${delivery}.`)

export async function startAttempt(
  context: RequestContext,
  stepId: string,
  request: Parsed<'attempt'>,
): Promise<Reply<'startedAttempt'>> {
  const { runState, step: named } = await requireStep(context, stepId)
  const receipts = receiptsOf(context, runState, request)
  const { promptSha256, model, userInputSha256 } = request
  const manifest = receipts.map((receipt) => ({ ...receipt, match: undefined }))
  const requestSha256 = sha256(canonicalJson({ promptSha256, model, userInputSha256, manifest }))
  const uid = newUid()
  const id = request.id ?? `att_${uid}`
  return gate(context, {
    action: 'attempt',
    consumer: 'prompt',
    runState,
    uses: [],
    manifest: receipts,
    locks: request.id ? [idLock('attempt', id)] : [],
    async find(connection, now) {
      const [step, earlier] = await Promise.all([
        currentStep(connection, named.uid),
        request.id ? findAttempt(connection, context.project, id) : undefined,
      ])
      if (earlier && (earlier.step !== step.uid || earlier.requestSha256 !== requestSha256)) {
        throw new Problem('id_conflict', 'An attempt with this id exists, with another body or in another step.')
      }
      requireOpen(step, now)
      if (earlier && earlier.delivery !== 'attempted' && now.status === 'running') throw alreadySettled(earlier)
      return { step, earlier: earlier && (await loadAttempt(connection, earlier, step.id)) }
    },
    grant({ step, earlier }, { decision }) {
      if (earlier) return { facts: [], result: { attempt: earlier, decision } }
      const shown = {
        id,
        delivery: 'attempted',
        promptSha256,
        model: model ?? null,
        userInputSha256: userInputSha256 ?? null,
      } as const
      return {
        facts: [
          {
            kind: 'attempt.started',
            ...nextRecord(step),
            attempt: uid,
            id,
            promptSha256,
            model,
            userInputSha256,
            requestSha256,
            receipts,
          },
        ],
        result: { attempt: showAttempt(shown, step.id, receipts), decision },
      }
    },
  })
}

export async function settleAttempt(
  context: RequestContext,
  id: string,
  { delivery }: Parsed<'settle'>,
): Promise<Reply<'attempt'>> {
  const { step: named, attempt: before } = await requireAttempt(context, id)
  const attempt = await closingWork<Attempt>(context, 'settle', named, async (tx, step) => {
    const current = (await findAttempt(tx, context.project, id)) ?? before
    const result = await loadAttempt(tx, { ...current, delivery }, step.id)
    if (current.delivery === delivery) return { repeated: result }
    if (current.delivery !== 'attempted') throw alreadySettled(current)
    return { facts: [{ kind: 'attempt.settled', ...nextRecord(step), attempt: current.uid, delivery }], result }
  })
  return { attempt }
}

export async function getAttempt(context: RequestContext, id: string): Promise<Reply<'attempt'>> {
  const { attempt, step } = await requireAttempt(context, id)
  return { attempt: await loadAttempt(context.store.reader, attempt, step.id) }
}
