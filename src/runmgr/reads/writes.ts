// An agent's own edits.

import type { Parsed } from '../../protocol/requests.js'
import type { Reason, Reply, Source } from '../../protocol/types.js'
import type { RunState } from '../../store/queries/run-state.js'
import { runChecks } from '../gate/run-checks.js'
import type { RequestContext } from '../request/context.js'
import { assertOpen, nextRecord, requireState } from '../request/find.js'
import { askUnlessRevoked, type Fetched, fetchedNothing } from './fetch.js'
import { handOut } from './hand-out.js'

export function notWritable({ reader, project }: RequestContext, provider: string, source?: Source): Reason[] {
  const settings = reader.settings(project, provider)
  if (settings?.writable) return []
  return settings
    ? [{ code: 'provider_unsupported', source, detail: 'The provider is not configured with writable: true.' }]
    : [{ code: 'provider_unknown', source, detail: 'No provider of this name is configured for this project.' }]
}

/** The hash of the source as it stands; `null` if it does not exist. */
async function readCurrentHash(
  context: RequestContext,
  state: RunState,
  source: Source,
): Promise<{ fetched: Fetched; from: string | null; writtenHash?: string | undefined }> {
  const reasons = [...runChecks(state), ...notWritable(context, source.provider, source)]
  if (reasons.length > 0) return { fetched: fetchedNothing(...reasons), from: null }
  const reading = (await askUnlessRevoked(context, state, [{ ...source, content: true }])).of(source)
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
  const state = await requireState(context, { step: stepId })
  assertOpen(state)
  const { fetched, from, writtenHash } = await readCurrentHash(context, state, source)
  // An earlier edit may have announced the current version as it was written, so that form gets a link too.
  const fromHashes = writtenHash ? [from, writtenHash] : [from]
  return handOut(context, {
    action: 'write',
    state,
    fetched,
    partial: false,
    grant: (_, { step }) => ({
      facts: fromHashes.map((fromHash, index) => ({
        kind: 'step.wrote',
        ...nextRecord({ ...step, recordCount: step.recordCount + index }),
        source,
        fromHash,
        toHash: sourceHash,
      })),
      result: { write: { step: step.id, source, from, sourceHash } },
    }),
  })
}
