import { stepCountIs, tool } from 'ai'
import { vi } from 'vitest'
import { z } from 'zod'
import { currentStep, gated } from '../../../src/adapters/ai-sdk/index.js'
import { newGatedDesk } from '../support/desk.js'
import { engines, user } from './models.js'

export const read = async (id: string) => (await currentStep().read({ provider: 'docs', id })).text

export async function setup(engine = engines.generate) {
  const desk = await newGatedDesk()
  const run = await desk.client.run({ actor: 'alice' })
  const publish = vi.fn(() => 'sent')
  const byId = z.object({ id: z.string(), page: z.number().default(1) })
  const tools = {
    read: tool({ inputSchema: byId, execute: ({ id }) => read(id) }),
    publish: tool({ inputSchema: z.object({ text: z.string() }), needsApproval: true, execute: publish }),
    quote: tool({
      inputSchema: byId,
      execute: async ({ id }): Promise<string> => Promise.reject(new Error(await read(id))),
    }),
    shaped: tool({
      inputSchema: byId,
      async *execute({ id }) {
        yield 'working'
        yield await read(id)
      },
      toModelOutput: ({ output }) => ({ type: 'content', value: [{ type: 'text', text: `> ${output}` }] }),
    }),
    ask: tool({ inputSchema: z.object({}), outputSchema: z.string() }),
  }
  /** The history after one more call, as it comes back from storage. */
  async function turn(model, messages: any[] = [user()], more = {}, options = {}): Promise<any[]> {
    const added = await engine(gated(run, { model, tools, messages, stopWhen: stepCountIs(9), ...more }, options))
    return JSON.parse(JSON.stringify([...messages, ...added]))
  }
  const statuses = async () => (await run.steps()).map(({ status }) => status)
  return { ...desk, run, tools, publish, turn, statuses }
}

export function approving(messages: any[], approved = true) {
  const { approvalId } = messages.at(-1).content.at(-1)
  return [...messages, { role: 'tool', content: [{ type: 'tool-approval-response', approvalId, approved }] }]
}

export const edited = (messages: any[], from: string, to: string) =>
  JSON.parse(JSON.stringify(messages).replace(from, to))

/** A function that has `effect` and then returns `value`. */
export const after = (effect: () => void, value: unknown) => () => {
  effect()
  return value
}

const asModule = (code: string) => `data:text/javascript,${encodeURIComponent(code)}`

/** The flag that makes a Node process load the package `alias` for `ai`. */
export function withAi(alias: string): string {
  const hooks = `export const resolve = (name, context, next) => next(name.replace(/^ai(?=$|\\/)/, '${alias}'), context)`
  return `--import=${asModule(`import { register } from 'node:module'; register(${JSON.stringify(asModule(hooks))})`)}`
}
