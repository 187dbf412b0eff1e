// Runs in the project where the engines are installed, with the adapters of each package that the arguments name.
// Each engine must go on while a source is fresh, and stop once it changes.
import assert from 'node:assert/strict'
import { Annotation, START, StateGraph } from '@langchain/langgraph'
import { generateText } from 'ai'
import { FakeToolCallingModel, tool } from 'langchain'
import { createGateway } from 'source-recheck'
import { isDenied } from 'source-recheck-client'

let text = 'first'
const recheck = ({ sources }) => ({ sources: sources.map(({ id }) => ({ id, status: 'ok', text })) })
const gateway = await createGateway({ database: ':memory:', providers: { docs: { recheck } } })
const client = gateway.client()
const edit = () => {
  text += ', edited'
}

async function readThen(step, meanwhile) {
  const item = await step.read({ provider: 'docs', id: 'a' })
  meanwhile()
  return item.text
}

async function aiSdk({ gated }, meanwhile) {
  const run = await client.run({ actor: 'alice' })
  const read = await run.step('read', { uses: [] }, (step) => readThen(step, meanwhile))
  const answer = {
    content: [],
    finishReason: { unified: 'stop' },
    usage: { inputTokens: {}, outputTokens: {} },
    warnings: [],
  }
  const model = {
    specificationVersion: 'v3',
    provider: 'own',
    modelId: 'own',
    supportedUrls: {},
    doGenerate: async () => answer,
  }
  await generateText(gated(run, { model, prompt: read.value }, { uses: [read] }))
}

const newThread = () => ({ configurable: { thread_id: crypto.randomUUID() } })

async function langGraph({ createGate, currentStep, LineageAnnotation }, meanwhile) {
  const gate = createGate({ client, actor: 'alice' })
  const read = async () => ({ draft: await readThen(currentStep(), meanwhile) })
  const builder = new StateGraph(Annotation.Root({ ...LineageAnnotation.spec, draft: Annotation() }))
    .addSequence({ read: gate.node(read), publish: gate.node(() => {}) })
    .addEdge(START, 'read')
  await gate.compile(builder).invoke({}, newThread())
}

async function langChain({ createGate, currentStep }, meanwhile) {
  const read = tool(() => readThen(currentStep(), meanwhile), { name: 'read', schema: { type: 'object' } })
  const model = new FakeToolCallingModel({ toolCalls: [[{ id: 'call', name: 'read', args: {} }], []] })
  const agent = createGate({ client, actor: 'alice' }).createAgent({ model, tools: [read] })
  await agent.invoke({ messages: ['Read it.'] }, newThread())
}

/** Calls the interceptor as a worker would, so that no Temporal server is needed. */
async function temporal({ currentStep, gated, gateInterceptor }, meanwhile) {
  const workflowExecution = { runId: crypto.randomUUID(), workflowId: 'check' }
  function activity(name, body) {
    const info = { activityType: name, activityId: name, attempt: 1, workflowExecution }
    return (...args) => gateInterceptor({ client })({ info }).inbound.execute({ args }, body)
  }
  const activities = {
    read: activity('read', () => readThen(currentStep(), meanwhile)),
    publish: activity('publish', () => {}),
  }
  const { read, publish } = gated(activities, { actor: 'alice' })
  await publish(await read())
}

const ENGINES = { 'ai-sdk': aiSdk, langgraph: langGraph, langchain: langChain, temporal }

for (const name of process.argv.slice(2)) {
  for (const [subpath, engine] of Object.entries(ENGINES)) {
    const adapter = await import(`${name}/${subpath}`)
    await engine(adapter, () => {})
    await assert.rejects(engine(adapter, edit), (error) => {
      const denial = adapter.denialOf?.(error) ?? (isDenied(error) && error)
      return denial.decision?.reasons[0].code === 'source_changed'
    })
  }
}
await gateway.close()
