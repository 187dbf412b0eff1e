import { canonicalJson, sha256 } from '../../protocol/digest.js'
import { Problem } from '../../protocol/errors.js'
import type { Fact } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Reply } from '../../protocol/types.js'
import { type AttemptRow, selectManifest } from '../../store/queries/attempts.js'
import type { StepRow } from '../../store/queries/steps.js'
import { newUid } from '../../store/uid.js'
import { idLock } from '../../store/write.js'
import { gate } from '../gate/gate.js'
import type { RequestContext } from '../request/context.js'
import { type AttemptState, assertOpen, nextRecord, requireState } from '../request/find.js'
import { receiptOf, showAttempt } from '../request/views.js'
import { commitClosing } from './closing.js'
import { receiptsOf } from './manifest.js'

const alreadySettled = ({ delivery }: AttemptRow) =>
  new Problem('attempt_settled', `The attempt is already settled as ${delivery}.`)

export async function startAttempt(
  context: RequestContext,
  stepId: string,
  request: Parsed<'attempt'>,
): Promise<Reply<'startedAttempt'>> {
  const receipts = receiptsOf(context, request)
  const { promptSha256, model, userInputSha256 } = request
  const manifest = receipts.map((receipt) => ({ ...receipt, match: undefined, passage: undefined }))
  const requestSha256 = sha256(canonicalJson({ promptSha256, model, userInputSha256, manifest }))
  const uid = newUid()
  const id = request.id ?? `att_${uid}`
  const { decision, isRepeat } = await gate(context, {
    action: 'attempt',
    ids: { step: stepId, attempt: request.id },
    consumer: 'prompt',
    uses: [],
    manifest: receipts,
    locks: request.id ? [idLock('attempt', id)] : [],
    validate(state) {
      const { step, attempt: earlier } = state
      if (userInputSha256 && state.origin === 'automated')
        throw new Problem('receipt_rejected', "An automated run can't record userInputSha256: nobody types in it.")
      if (earlier && (earlier.step !== step?.uid || earlier.requestSha256 !== requestSha256))
        throw new Problem('id_conflict', 'An attempt with this id exists, with another body or in another step.')
      assertOpen(state)
      if (earlier && earlier.delivery !== 'attempted' && state.status === 'running') throw alreadySettled(earlier)
    },
    grant({ step, attempt: earlier }, { decision }) {
      const fields = { attempt: uid, id, promptSha256, model, userInputSha256, requestSha256, receipts }
      const facts: Fact[] = earlier ? [] : [{ kind: 'attempt.started', ...nextRecord(step as StepRow), ...fields }]
      return { facts, result: { decision, isRepeat: earlier !== undefined } }
    },
  })
  // A repeat's answer also holds the evidence that was opened since.
  if (isRepeat) return { ...(await getAttempt(context, id)), decision }
  const shown = { id, promptSha256, model: model ?? null, userInputSha256: userInputSha256 ?? null }
  return { attempt: showAttempt({ ...shown, delivery: 'attempted' }, stepId, receipts), decision }
}

async function loadAttempt(context: RequestContext, id: string) {
  const [state, rows] = await Promise.all([
    requireState(context, { attempt: id }),
    selectManifest(context.store.reader, { project: context.project, id }),
  ])
  return { state, receipts: rows.map(receiptOf) }
}

export async function settleAttempt(
  context: RequestContext,
  id: string,
  { delivery }: Parsed<'settle'>,
): Promise<Reply<'attempt'>> {
  const { state, receipts } = await loadAttempt(context, id)
  return commitClosing<AttemptState, Reply<'attempt'>>(context, 'settle', state, ({ step, attempt }) => {
    const result = { attempt: showAttempt({ ...attempt, delivery }, step.id, receipts) }
    if (attempt.delivery === delivery) return { repeated: result }
    if (attempt.delivery !== 'attempted') throw alreadySettled(attempt)
    return { facts: [{ kind: 'attempt.settled', ...nextRecord(step), attempt: attempt.uid, delivery }], result }
  })
}

export async function getAttempt(context: RequestContext, id: string): Promise<Reply<'attempt'>> {
  const { state, receipts } = await loadAttempt(context, id)
  return { attempt: showAttempt(state.attempt, state.step.id, receipts) }
}
