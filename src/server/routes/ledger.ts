import type { LedgerRequest } from '../../ledger/ledger.js'
import { ledgerReplies, ledgerRequests } from '../../protocol/ledger.js'
import { type RequestContext, unrecordedDenial } from '../../runmgr/request/context.js'
import { requireProject, requireState } from '../../runmgr/request/find.js'
import { PATIENT_MS, PROJECT, routeWith } from '../route.js'

async function ask<Result>(
  context: RequestContext,
  work: (request: LedgerRequest) => Promise<Result>,
): Promise<Result> {
  const { project, deadline } = context
  await requireProject(context.store.reader, project)
  return work({ project, signal: deadline.signal }).catch((error) => {
    throw error === deadline.signal.reason ? unrecordedDenial(context, deadline.reason) : error
  })
}

const ledgerGet = routeWith({ method: 'get', role: 'viewer', timeoutMs: PATIENT_MS })

export const ledgerRoutes = [
  ledgerGet({
    operationId: 'getLedgerKeys',
    path: `${PROJECT}/ledger/keys`,
    summary: "The verifier keys of the project's ledger",
    output: ledgerReplies.keys,
    handle: ({ context, services: { ledger } }) =>
      ask(context, async (request) => ({ keys: await ledger.keys(request) })),
  }),
  ledgerGet({
    operationId: 'getCheckpoint',
    path: `${PROJECT}/ledger/checkpoint`,
    summary: 'A signed checkpoint that covers every entry acknowledged so far',
    output: ledgerReplies.checkpoint,
    handle: ({ context, services: { ledger } }) =>
      ask(context, async (request) => (await ledger.checkpoint(request)).note),
  }),
  ledgerGet({
    operationId: 'listLedgerEntries',
    path: `${PROJECT}/ledger/entries`,
    summary: 'Entries of the ledger, in order',
    input: ledgerRequests.entries,
    output: ledgerReplies.entries,
    handle: ({ context, input, services: { ledger } }) =>
      ask(context, async (request) => ({ entries: await ledger.entries(request, input) })),
  }),
  ledgerGet({
    operationId: 'getInclusionProof',
    path: `${PROJECT}/ledger/inclusion`,
    summary: 'The proof that an entry is in the tree of a size',
    input: ledgerRequests.inclusion,
    output: ledgerReplies.proof,
    handle: ({ context, input, services: { ledger } }) =>
      ask(context, async (request) => ({ proof: await ledger.inclusion(request, input) })),
  }),
  ledgerGet({
    operationId: 'getConsistencyProof',
    path: `${PROJECT}/ledger/consistency`,
    summary: 'The proof that a later tree begins with an earlier one',
    input: ledgerRequests.consistency,
    output: ledgerReplies.proof,
    handle: ({ context, input, services: { ledger } }) =>
      ask(context, async (request) => ({ proof: await ledger.consistency(request, input) })),
  }),
  ledgerGet({
    operationId: 'getStepProof',
    path: `${PROJECT}/steps/{step}/proof`,
    summary: "A bundle of the step's lineage and decisions, to verify offline",
    output: ledgerReplies.bundle,
    handle: ({ context, id, services: { ledger } }) =>
      ask(context, async (request) => ledger.bundle(request, (await requireState(context, { step: id })).step)),
  }),
]
