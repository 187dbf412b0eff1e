// Runs in the project where the newest engines are installed. Each must go on while a source is fresh, and stop once it changes.
import assert from 'node:assert/strict'
import { Annotation, START, StateGraph } from '@langchain/langgraph'
import { generateText } from 'ai'
import { createGateway } from 'source-recheck'
import { isDenied } from 'source-recheck-client'
import { gated } from 'source-recheck-client/ai-sdk'
import { createGate, currentStep, LineageAnnotation } from 'source-recheck-client/langgraph'

let text = 'first'
const recheck = ({ sources }) => ({ sources: sources.map(({ id }) => ({ id, status: 'ok', text })) })
const gateway = await createGateway({ database: ':memory:', providers: { docs: { recheck } } })
const client = gateway.client()
const source = { provider: 'docs', id: 'a' }
const edit = () => {
  text += ', edited'
}

async function aiSdk(meanwhile) {
  const run = await client.run({ actor: 'alice' })
  const read = await run.step('read', { uses: [] }, async (step) => (await step.read(source)).text)
  meanwhile()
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

async function langGraph(meanwhile) {
  const gate = createGate({ client, actor: 'alice' })
  async function read() {
    const { text: draft } = await currentStep().read(source)
    meanwhile()
    return { draft }
  }
  const builder = new StateGraph(Annotation.Root({ ...LineageAnnotation.spec, draft: Annotation() }))
    .addSequence({ read: gate.node(read), publish: gate.node(() => {}) })
    .addEdge(START, 'read')
  await gate.compile(builder).invoke({}, { configurable: { thread_id: crypto.randomUUID() } })
}

for (const engine of [aiSdk, langGraph]) {
  await engine(() => {})
  await assert.rejects(engine(edit), isDenied, engine.name)
}
await gateway.close()
