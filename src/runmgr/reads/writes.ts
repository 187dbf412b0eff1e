// An agent's own edits.

import type { Parsed } from '../../protocol/requests.js'
import type { Reply, Source } from '../../protocol/types.js'
import type { RunState } from '../../store/queries/run-state.js'
import { runChecks } from '../gate/run-checks.js'
import type { RequestContext } from '../request/context.js'
import { nextRecord, requireOpen, requireStep } from '../request/find.js'
import { askUnlessRevoked, type Fetched, fetchedNothing } from './fetch.js'
import { handOut } from './hand-out.js'

/** The hash of the source as it stands; `null` if it does not exist. */
async function readStanding(
  context: RequestContext,
  runState: RunState,
  source: Source,
): Promise<{ fetched: Fetched; from: string | null; writtenHash?: string | undefined }> {
  const standing = runChecks(runState)
  if (context.reader.settings(context.project, source.provider)?.writable === false) {
    standing.push({
      code: 'provider_unsupported',
      source,
      detail: 'The provider is not configured with writable: true.',
    })
  }
  if (standing.length > 0) return { fetched: fetchedNothing(...standing), from: null }
  const reading = (await askUnlessRevoked(context, runState, [source])).of(source)
  if (!reading.ok && reading.code !== 'source_missing') {
    return { fetched: fetchedNothing({ code: reading.code, source, detail: reading.detail }), from: null }
  }
  return {
    fetched: { ...fetchedNothing(), references: [source] },
    from: (reading.ok && reading.content?.sourceHash) || null,
    writtenHash: reading.ok ? reading.content?.writtenHash : undefined,
  }
}

export async function announceWrite(
  context: RequestContext,
  stepId: string,
  { source, sourceHash }: Parsed<'write'>,
): Promise<Reply<'write'>> {
  const { runState, step } = await requireStep(context, stepId)
  requireOpen(step, runState)
  const { fetched, from, writtenHash } = await readStanding(context, runState, source)
  // An earlier edit may have announced the standing version as it was written, so that form gets a link too.
  const fromHashes = writtenHash ? [from, writtenHash] : [from]
  return handOut(context, {
    action: 'write',
    runState,
    step,
    fetched,
    partial: false,
    grant: (_, current) => ({
      facts: fromHashes.map((fromHash, index) => ({
        kind: 'step.wrote',
        ...nextRecord({ ...current, recordCount: current.recordCount + index }),
        source,
        fromHash,
        toHash: sourceHash,
      })),
      result: { write: { step: step.id, source, from, sourceHash } },
    }),
  })
}
