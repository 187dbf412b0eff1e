// An agent's own edits.

import type { Parsed } from '../../protocol/requests.js'
import type { Reply, Source } from '../../protocol/types.js'
import type { Scope } from '../../store/queries/scope.js'
import type { Call } from '../call.js'
import { nextRecord, requireOpen, requireStep } from '../find.js'
import { standingReasons } from '../standing.js'
import { askUnlessRevoked, type Fetched, fetchedNothing } from './fetch.js'
import { handOut } from './hand-out.js'

/** The hash of the source as it stands; `null` if it does not exist. */
async function readStanding(
  call: Call,
  scope: Scope,
  source: Source,
): Promise<{ fetched: Fetched; from: string | null; writtenHash?: string | undefined }> {
  const standing = standingReasons(scope)
  if (call.reader.settings(call.project, source.provider)?.writable === false) {
    standing.push({
      code: 'provider_unsupported',
      source,
      detail: 'The provider is not configured with writable: true.',
    })
  }
  if (standing.length > 0) return { fetched: fetchedNothing(...standing), from: null }
  const reading = (await askUnlessRevoked(call, scope, [source])).of(source)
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
  call: Call,
  stepId: string,
  { source, sourceHash }: Parsed<'write'>,
): Promise<Reply<'write'>> {
  const { scope, step } = await requireStep(call, stepId)
  requireOpen(step, scope)
  const { fetched, from, writtenHash } = await readStanding(call, scope, source)
  // An earlier edit may have announced the standing version as it was written, so that form gets a link too.
  const fromHashes = writtenHash ? [from, writtenHash] : [from]
  return handOut(call, {
    action: 'write',
    scope,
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
