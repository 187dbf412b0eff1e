// Compiled against AI SDK 7, never run.
import { generateText, isStepCount, type LanguageModel, streamText, ToolLoopAgent, tool } from 'ai'
import { dropStale, gated } from 'source-recheck/ai-sdk'
import type { Run } from 'source-recheck/client'
import { z } from 'zod'

export async function newInSeven(run: Run, model: LanguageModel) {
  const inputSchema = z.object({ text: z.string() })
  const tools = { count: tool({ inputSchema, execute: ({ text }) => text.length }) }
  const result = await generateText(
    gated(run, {
      model,
      tools,
      instructions: 'Be brief.',
      prompt: 'Hi',
      reasoning: 'low',
      stopWhen: isStepCount(3),
      toolApproval: { count: ({ text }) => (text.trim() ? 'user-approval' : 'denied') },
      prepareStep: ({ initialMessages }) => ({ messages: initialMessages }),
      onStepEnd: ({ staticToolResults }) => void staticToolResults[0]?.output.toFixed(),
    }),
  )
  await dropStale(run, result.responseMessages)
  streamText(gated(run, { model, prompt: 'Hi', onEnd: ({ text }) => void text.trim() }))
  new ToolLoopAgent(gated(run, { model, tools, toolApproval: { count: 'user-approval' } }))

  const contextSchema = z.object({ key: z.string() })
  const keyed = { look: tool({ inputSchema, contextSchema, execute: (_input, { context }) => context.key }) }
  const settings = { model, tools: keyed, toolsContext: { look: { key: 'k' } }, runtimeContext: { tenant: 't' } }
  const { finalStep } = await generateText(gated(run, { ...settings, prompt: 'Hi' }))
  finalStep.runtimeContext.tenant.trim()
  new ToolLoopAgent(gated(run, settings))
}
