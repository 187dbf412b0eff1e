// Drafts a reply from two documents, waits for approval, and publishes it. See docs/langgraph.md.
// Usage: node main.mjs start|approve|repair [--no-gate]
import { readFile, writeFile } from 'node:fs/promises'
import { Annotation, Command, END, interrupt, START, StateGraph } from '@langchain/langgraph'
import { PostgresSaver } from '@langchain/langgraph-checkpoint-postgres'
import { createGateway } from 'source-recheck'
import { isDenied } from 'source-recheck/client'
import { createGate, currentStep, LineageAnnotation } from 'source-recheck/langgraph'

const [command, flag] = process.argv.slice(2)
if (!['start', 'approve', 'repair'].includes(command) || !process.env.CHECKPOINTS_URL) {
  console.error('Usage: CHECKPOINTS_URL=postgres://… node main.mjs start|approve|repair [--no-gate]')
  process.exit(2)
}
const isGated = flag !== '--no-gate'

const gateway = await createGateway({
  database: 'recheck.db',
  providers: { docs: { type: 'files', root: 'docs', access: 'access.yaml' } },
})
const gate = createGate({ client: gateway.client(), actor: 'alice', inputs: ['question'] })
const node = isGated ? gate.node : (action) => action
const read = async (id) =>
  isGated ? (await currentStep().read({ provider: 'docs', id })).text : readFile(`docs/${id}`, 'utf8')

const summarise = (topic) => async () => {
  const text = await read(`${topic}.md`)
  console.log(`summarised ${topic}`)
  // Your model call goes here.
  return { notes: [text.trim()] }
}

async function publish({ draft }) {
  await writeFile('published.txt', draft)
  console.log('published')
}

const State = Annotation.Root({
  ...LineageAnnotation.spec,
  question: Annotation(),
  notes: Annotation({ reducer: (notes, added) => [...notes, ...added], default: () => [] }),
  draft: Annotation(),
  approved: Annotation(),
})
const compose = ({ notes }) => ({ draft: notes.toSorted().join(' ') })
const approve = ({ draft }) => ({ approved: interrupt(draft) })

const checkpointer = PostgresSaver.fromConnString(process.env.CHECKPOINTS_URL)
await checkpointer.setup()
const builder = new StateGraph(State)
  .addNode('refunds', node(summarise('refunds')))
  .addNode('shipping', node(summarise('shipping')))
  .addNode('compose', node(compose))
  .addNode('approve', node(approve))
  .addNode('publish', node(publish))
  .addEdge(START, 'refunds')
  .addEdge(START, 'shipping')
  .addEdge(['refunds', 'shipping'], 'compose')
  .addEdge('compose', 'approve')
  .addConditionalEdges('approve', ({ approved }) => (approved ? 'publish' : END))
const graph = isGated ? gate.compile(builder, { checkpointer }) : builder.compile({ checkpointer })

const config = { configurable: { thread_id: 'ticket-1' } }
const commands = {
  start: () => graph.invoke({ question: 'Can I send it back?' }, config),
  approve: () => graph.invoke(new Command({ resume: true }), config),
  repair: () =>
    graph.invoke(null, config).catch(async (error) => {
      const repair = await gate.repair(graph, config, error)
      console.log(`redo ${repair.redo.join(', ')}`)
      return graph.invoke(null, repair.config)
    }),
}

try {
  const { __interrupt__: waiting = [] } = await commands[command]()
  for (const { value } of waiting) console.log(`approve? ${value}`)
} catch (error) {
  if (!isDenied(error)) throw error
  for (const { code, source } of error.decision.reasons) console.log(`denied: ${code} ${source?.id ?? ''}`)
  process.exitCode = 3
} finally {
  await Promise.all([checkpointer.end(), gateway.close()])
}
