// A LangGraph chat that reads one source and calls a model in each turn, and keeps its whole history.
import { AIMessage } from '@langchain/core/messages'
import { Annotation, MemorySaver, MessagesAnnotation, START, StateGraph } from '@langchain/langgraph'
import { createGate, currentStep, LineageAnnotation } from '../../dist/src/adapters/langgraph/index.js'
import { connect } from '../../dist/src/client/index.js'
import { connectSqlite } from '../../dist/src/sqlite/driver.js'
import { sourceIds } from '../support/work.mjs'

const [EARLY_TURN, LATE_TURN] = [10, 1000]
/** Sealing fills these in the background, at its own pace. */
const SEALED_TABLES = /^ledger_(?!entries)/

/** Every checkpoint holds the whole history, so keeping them all would take gigabytes. */
class LastCheckpointSaver extends MemorySaver {
  put(...args) {
    this.storage = {}
    this.writes = {}
    return super.put(...args)
  }
}

function chatOn(client) {
  const ids = sourceIds(20, 256)
  const gate = createGate({ client, actor: 'alice' })
  async function answer({ messages: { length } }) {
    const { text } = await currentStep().read({ provider: 'wiki', id: ids[length % ids.length] })
    return { messages: [await currentStep().call({ prompt: text }, () => new AIMessage(`Answer ${length}.`))] }
  }
  const builder = new StateGraph(Annotation.Root({ ...LineageAnnotation.spec, ...MessagesAnnotation.spec }))
    .addNode('answer', gate.node(answer))
    .addEdge(START, 'answer')
  return gate.compile(builder, { checkpointer: new LastCheckpointSaver() })
}

export async function chat(rig, store) {
  if (store !== 'sqlite') return
  const file = await rig.database(store)
  const { url, key } = await rig.gateway(file, { wiki: (await rig.start('provider')).url })
  const graph = chatOn(connect({ url, key }))
  const db = connectSqlite(file, { readonly: true })
  const tables = db.prepare("select name from sqlite_schema where type = 'table'").pluck().all()
  const counts = tables.filter((name) => !SEALED_TABLES.test(name)).map((name) => `(select count(*) from ${name})`)
  const countRows = db.prepare(`select ${counts.join(' + ')}`).pluck()
  const rows = [0]
  for (let turn = 1; turn <= LATE_TURN; turn++) {
    await graph.invoke({ messages: [`Question ${turn}.`] }, { configurable: { thread_id: 'chat' }, durability: 'exit' })
    rows.push(countRows.get())
  }
  db.close()
  const [early, late] = [EARLY_TURN, LATE_TURN].map((turn) => rows[turn] - rows[turn - 1])
  console.log(`Rows stored by turn ${LATE_TURN} of a LangGraph chat, against those of turn ${EARLY_TURN}`)
  console.log(`  ${(late / early).toFixed(2)}×: ${late} against ${early}; must 1.2×, goal 1×`)
}
