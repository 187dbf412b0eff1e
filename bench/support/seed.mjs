// Fills a store before it is served. Through the API, each step of a long lineage would first recheck all before it.

import { sealRound } from '../../dist/src/ledger/seal.js'
import { sha256 } from '../../dist/src/protocol/digest.js'
import { snakeCase } from '../../dist/src/store/database.js'
import { openStore } from '../../dist/src/store/open.js'
import { newUid } from '../../dist/src/store/uid.js'
import { textOf } from './text.mjs'

const HASH = '0'.repeat(64)
const STEPS_PER_WRITE = 250

function stepFacts({ run, runId, step, ordinal, uses, sourceId }) {
  const hash = sha256(textOf(sourceId))
  const receipt = {
    kind: 'read',
    match: 'exact',
    provider: 'wiki',
    id: sourceId,
    revision: hash,
    sourceHash: hash,
    inputSha256: hash,
  }
  const decided = { action: 'step', verdict: 'allow', consumer: 'prompt', checkedSources: 1, durationMs: 1 }
  return [
    {
      kind: 'decision',
      id: `dec_${newUid()}`,
      run,
      runId,
      ...decided,
      details: { reasons: [], redo: [], drop: [], uses },
    },
    {
      kind: 'step.started',
      run,
      step,
      record: 1,
      id: step,
      name: 'step',
      ordinal,
      epoch: 1,
      requestSha256: HASH,
      uses,
    },
    { kind: 'step.read', run, step, record: 2, receipts: [receipt] },
    {
      kind: 'step.finished',
      run,
      step,
      record: 3,
      status: 'succeeded',
      closedAfter: ordinal,
      requestSha256: HASH,
      outputSha256: HASH,
    },
  ]
}

/** A run in which each step uses the one before and reads one of `sourceIds`. Its id is its uid, as are its steps'. */
export async function seedChain(store, sourceIds) {
  const run = newUid()
  const write = (facts) => store.write({ project: 'default', plan: async () => ({ facts }) })
  await write([{ kind: 'run.started', run, id: run, actor: 'alice', origin: 'user', labels: {} }])
  const steps = sourceIds.map(newUid)
  const facts = steps.map((step, index) => {
    const uses = index ? [{ parent: steps[index - 1] }] : []
    return stepFacts({ run, runId: run, step, ordinal: index + 1, uses, sourceId: sourceIds[index] })
  })
  while (facts.length > 0) await write(facts.splice(0, STEPS_PER_WRITE).flat())
  const fail = (error) => Promise.reject(error)
  while (await sealRound(store, new AbortController().signal, fail));
  return { uid: run, path: `/v1/projects/default/runs/${run}`, last: steps.at(-1) }
}

/** Which of a run's rows to copy, and the columns that get each copy's prefix. */
const COPIES = {
  runs: { where: 'uid = RUN', prefixed: ['uid', 'id'] },
  steps: { where: 'run = RUN', prefixed: ['uid', 'id', 'run'] },
  edges: { where: 'step in (select uid from steps where run = RUN)', prefixed: ['step', 'run', 'parent'] },
  receipts: { where: 'step in (select uid from steps where run = RUN)', prefixed: ['step', 'source_id'] },
  decisions: { where: 'run = RUN', prefixed: ['id', 'run', 'run_id'] },
  // One entry a step is enough to make its indexes deep. As ledgers of their own, the copies need no sealing.
  ledger_entries: { where: `run = RUN and leaf like '%"decision"%'`, prefixed: ['project', 'run'] },
}

export async function copyRun(store, run, copies) {
  for (const [table, { where, prefixed }] of Object.entries(COPIES)) {
    const [row] = await store.reader.query(`select * from ${table} limit 1`)
    const columns = Object.keys(row)
      .map(snakeCase)
      .filter((name) => name !== 'seq')
    const prefix = store.dialect === 'sqlite' ? '(select prefix from given)' : '$1::text'
    const values = columns.map((name) => (prefixed.includes(name) ? `${prefix} || ${name}` : name))
    const given = store.dialect === 'sqlite' ? 'with given(prefix) as (values (?))' : ''
    const sql = `${given} insert into ${table} (${columns}) select ${values} from ${table} where ${where.replace('RUN', `'${run}'`)}`
    for (let copy = 0; copy < copies; copy++) {
      await store.transaction([], (tx) => tx.query(sql, [String(copy).padStart(6, '0')]))
    }
  }
}

export async function withStore(database, work) {
  const store = await openStore(database)
  return work(store).finally(store.close)
}
