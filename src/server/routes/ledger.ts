import type { Asking } from '../../ledger/ledger.js'
import { ledgerReplies, ledgerRequests } from '../../protocol/ledger.js'
import { type Call, unrecordedDenial } from '../../runmgr/call.js'
import { requireProject, requireStep } from '../../runmgr/find.js'
import { PATIENT_MS, PROJECT, route } from '../route.js'

async function ask<Result>(call: Call, work: (asking: Asking) => Promise<Result>): Promise<Result> {
  const { project, deadline } = call
  await requireProject(call.store.reader, project)
  return work({ project, signal: deadline.signal }).catch((error) => {
    throw error === deadline.signal.reason ? unrecordedDenial(call, deadline.reason) : error
  })
}

const reading = { method: 'get', role: 'viewer', timeoutMs: PATIENT_MS } as const

export const ledgerRoutes = [
  route({
    ...reading,
    operationId: 'getLedgerKeys',
    path: `${PROJECT}/ledger/keys`,
    summary: "The verifier keys of the project's ledger",
    output: ledgerReplies.keys,
    handle: ({ call, services: { ledger } }) => ask(call, async (asking) => ({ keys: await ledger.keys(asking) })),
  }),
  route({
    ...reading,
    operationId: 'getCheckpoint',
    path: `${PROJECT}/ledger/checkpoint`,
    summary: 'A signed checkpoint that covers every entry acknowledged so far',
    output: ledgerReplies.checkpoint,
    handle: ({ call, services: { ledger } }) => ask(call, async (asking) => (await ledger.checkpoint(asking)).note),
  }),
  route({
    ...reading,
    operationId: 'listLedgerEntries',
    path: `${PROJECT}/ledger/entries`,
    summary: 'Entries of the ledger, in order',
    input: ledgerRequests.entries,
    output: ledgerReplies.entries,
    handle: ({ call, input, services: { ledger } }) =>
      ask(call, async (asking) => ({ entries: await ledger.entries(asking, input) })),
  }),
  route({
    ...reading,
    operationId: 'getInclusionProof',
    path: `${PROJECT}/ledger/inclusion`,
    summary: 'The proof that an entry is in the tree of a size',
    input: ledgerRequests.inclusion,
    output: ledgerReplies.proof,
    handle: ({ call, input, services: { ledger } }) =>
      ask(call, async (asking) => ({ proof: await ledger.inclusion(asking, input) })),
  }),
  route({
    ...reading,
    operationId: 'getConsistencyProof',
    path: `${PROJECT}/ledger/consistency`,
    summary: 'The proof that a later tree begins with an earlier one',
    input: ledgerRequests.consistency,
    output: ledgerReplies.proof,
    handle: ({ call, input, services: { ledger } }) =>
      ask(call, async (asking) => ({ proof: await ledger.consistency(asking, input) })),
  }),
  route({
    ...reading,
    operationId: 'getStepProof',
    path: `${PROJECT}/steps/{step}/proof`,
    summary: "A bundle of the step's lineage and decisions, to verify offline",
    output: ledgerReplies.bundle,
    handle: ({ call, id, services: { ledger } }) =>
      ask(call, async (asking) => ledger.bundle(asking, (await requireStep(call, id)).step)),
  }),
]
