// Compiled against each version of the SDK, never run: the adapter must keep the SDK's own type inference.
import {
  generateText,
  type LanguageModel,
  type ModelMessage,
  Output,
  stepCountIs,
  streamText,
  ToolLoopAgent,
  tool,
} from 'ai'
import { dropStale, finishedMessages, gated } from 'source-recheck/ai-sdk'
import type { Run } from 'source-recheck/client'
import { z } from 'zod'

export async function aiSdk(run: Run, model: LanguageModel, history: ModelMessage[]): Promise<number | undefined> {
  const tools = { count: tool({ inputSchema: z.object({ text: z.string() }), execute: ({ text }) => text.length }) }
  streamText(
    gated(run, { model, tools, messages: [{ role: 'user', content: 'Hi' }], onFinish: ({ text }) => void text.trim() }),
  )
  new ToolLoopAgent(gated(run, { model, tools, instructions: 'Be brief.', toolChoice: 'auto' }))
  const output = Output.object({ schema: z.object({ n: z.number() }) })
  const typed = await generateText(gated(run, { model, prompt: 'Hi', output }))
  typed.output.n.toFixed()
  new ToolLoopAgent(gated(run, { model, tools, prepareCall: (call) => ({ ...call, temperature: call.topP }) }))
  const callOptionsSchema = z.object({ tone: z.string() })
  const agent = new ToolLoopAgent(
    gated(run, { model, callOptionsSchema, prepareCall: (call) => ({ ...call, instructions: call.options?.tone }) }),
  )
  await agent.generate({ prompt: 'Hi', options: { tone: 'dry' } })
  const messages = await dropStale(run, [...history, ...finishedMessages(new Error())], { noteEffects: true })
  const result = await generateText(
    gated(run, {
      model,
      tools,
      messages,
      stopWhen: [stepCountIs(3)],
      onStepFinish: ({ staticToolResults }) => void staticToolResults[0]?.output.toFixed(),
    }),
  )
  await generateText(gated(run, { model, prompt: 'Hi', stopSequences: ['.'], providerOptions: { a: { b: [1] } } }))
  return result.staticToolResults[0]?.output
}
