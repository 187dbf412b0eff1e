// Runs one turn of a program on the real SDK. Every model repeats each marker that it has seen.
import {
  extractReasoningMiddleware,
  generateText,
  pruneMessages,
  stepCountIs,
  streamText,
  ToolLoopAgent,
  tool,
  wrapLanguageModel,
} from 'ai'
import { z } from 'zod'
import { currentStep, dropStale, gated } from '../../../../src/adapters/ai-sdk/index.js'
import { addedBy, asV2, call, isSdk7, scripted, text, throughUi, user } from '../../../adapters/ai-sdk/models.js'

/** `reach` is told all that gets to a model or an effect. `answering` is called while a model works. */
export interface World {
  run: any
  reach(sink: string, value: unknown): string
  answering(): void
  /** All that any model was ever sent, as a vendor holds it. */
  held: string[]
}

const read = async (id: string) => (await currentStep().read({ provider: 'docs', id })).text
const byId = z.object({ id: z.string() })
const byText = z.object({ text: z.string() })

function toolsOf(world: World) {
  const effect = (sink: string) => (input, options?) => `Sent ${world.reach(sink, [input, options?.messages])}`
  return {
    read: tool({ inputSchema: byId, execute: ({ id }) => read(id) }),
    quote: tool({ inputSchema: byId, execute: async ({ id }) => Promise.reject(new Error(await read(id))) }),
    shaped: tool({
      inputSchema: byId,
      async *execute({ id }) {
        yield 'working'
        yield await read(id)
      },
      toModelOutput: ({ output }) => ({ type: 'content', value: [{ type: 'text', text: `> ${output}` }] }),
    }),
    delegate: tool({
      inputSchema: byId,
      async execute({ id }) {
        const model = scripted([call('read', { id })], (prompt) => [text(world.reach('sub-agent', prompt))])
        const agent = new ToolLoopAgent(gated(world.run, { model, tools: { read: toolsOf(world).read } }))
        return (await agent.generate({ prompt: 'Look.' })).text
      },
    }),
    send: tool({ inputSchema: byText, execute: effect('tool') }),
    publish: tool({ inputSchema: byText, needsApproval: true, execute: effect('approved tool') }),
    watched: tool({
      inputSchema: byText,
      onInputAvailable: (options) => void effect('onInputAvailable')(options.input, options),
      needsApproval: (input, options) => !!effect('needsApproval')(input, options),
      execute: effect('approved tool'),
    }),
  }
}

function partOf({ move, source }, seen: string, id: string) {
  if (move === 'think') return { type: 'reasoning', text: seen }
  const providerMetadata = { vendor: { encrypted: seen } }
  if (move === 'compact' && isSdk7) return { type: 'custom', kind: 'vendor.compaction', providerMetadata }
  if (move === 'compact' || move === 'encrypt') return { type: 'reasoning', text: '', providerMetadata }
  if (move === 'misspell') return call('read', { name: source, seen }, id)
  return call(move, ['send', 'publish', 'watched'].includes(move) ? { text: seen } : { id: source }, id)
}

function modelOf(world: World, turn) {
  const answerWith = (moves) => (prompt, options) => {
    const seen = world.reach(turn.rereads ? 'rereading model' : 'model', [
      prompt,
      options.providerOptions?.openai?.previousResponseId && world.held,
    ])
    world.held.push(seen)
    world.answering()
    const parts = moves.map((move, index) => partOf(move, seen, `call_${world.held.length}_${index}`))
    return /encrypt|compact/.test(moves[0]?.move) ? parts : [text(`<t>Hm.</t>${seen}`), ...parts]
  }
  const model = scripted(...[...turn.rounds, []].map(answerWith))
  if (turn.model === 'v2') return asV2(model)
  if (turn.model !== 'retrieving') return model
  const transformParams = async ({ params }) => ({
    ...params,
    prompt: [{ role: 'system', content: await read('a.md') }, ...params.prompt],
  })
  return wrapLanguageModel({ model, middleware: { specificationVersion: 'v3', transformParams } })
}

const lastRound = (messages: any[]) =>
  messages.slice(
    Math.max(
      messages.findLastIndex(({ role }) => role === 'assistant'),
      0,
    ),
  )

/** An agent gets the hook as `prepareCall`, and the other engines as `prepareStep`. */
function hookOf(world: World, turn, isAgent: boolean) {
  const changes = {
    pickModel: (() => {
      const model = modelOf(world, turn)
      return () => ({ model })
    })(),
    pickTools: () => (isAgent ? { tools: toolsOf(world) } : { activeTools: ['read', 'send'] }),
    summarise: ({ messages }) => ({ messages: [user(JSON.stringify(messages))] }),
    async consult({ messages }) {
      const model = scripted((prompt) => [text(world.reach("hook's model", prompt))])
      const summary = await generateText(gated(world.run, { model, prompt: JSON.stringify(messages) }))
      return { messages: [user(summary.text)] }
    },
    retrieve: async () => ({ [isAgent ? 'instructions' : 'system']: await read('a.md') }),
    // AI SDK 7 keeps the instructions for later rounds, here without the answer that saw them.
    retrieveOnce: async ({ stepNumber }) =>
      stepNumber > 0 ? { messages: [user()] } : { [isAgent ? 'instructions' : 'system']: await read('a.md') },
    mergeResults({ messages }) {
      const output = {
        type: 'text',
        value:
          JSON.stringify(messages)
            .match(/MARK_[a-z]+/g)
            ?.join() ?? '',
      }
      const merged = (part) => (part.type === 'tool-result' ? { ...part, output } : part)
      const last = lastRound(messages)
      return {
        messages: last.map((each) => (each.role === 'tool' ? { ...each, content: each.content.map(merged) } : each)),
      }
    },
    prune: ({ messages }) => ({ messages: pruneMessages({ messages, toolCalls: 'before-last-2-messages' }) }),
  }[turn.hook]
  if (!changes) return {}
  return isAgent ? { prepareCall: async (call) => ({ ...call, ...(await changes(call)) }) } : { prepareStep: changes }
}

export const rereadingOf = (turn) => (turn.rereads ? ({ onChange: 'reread' } as const) : {})

export function reshape(world: World, turn, messages: any[]) {
  const how: string | undefined = turn.reshape
  const pruning = {
    pruneAll: { toolCalls: 'all' },
    pruneOld: { toolCalls: 'before-last-message', reasoning: 'before-last-message' },
    pruneRead: { toolCalls: [{ type: 'all', tools: ['read', 'send'] }] },
    pruneReasoning: { reasoning: 'all' },
  }[String(how)]
  if (pruning) return pruneMessages({ messages, ...pruning })
  if (how === 'dropStale') return dropStale(world.run, messages, { noteEffects: true, ...rereadingOf(turn) })
  return how === 'keepLast' ? lastRound(messages) : messages
}

/** Gives the messages that the turn adds, or throws the first error of its stream. */
export async function ask(world: World, turn, messages: any[], options: object): Promise<any[]> {
  const isAgent = /agent/i.test(turn.engine)
  const errors: unknown[] = []
  const given: any = {
    model: modelOf(world, turn),
    tools: toolsOf(world),
    stopWhen: stepCountIs(4),
    onError: ({ error }) => errors.push(error),
    ...(isSdk7 && { toolApproval: { send: (input) => world.reach('toolApproval', input) && 'approved' } }),
    async [isSdk7 ? 'repairToolCall' : 'experimental_repairToolCall']({ toolCall, messages }) {
      const { name, seen } = JSON.parse(toolCall.input)
      world.reach('repairToolCall', [seen, messages])
      return name ? call('read', { id: name }, toolCall.toolCallId) : null
    },
    ...(turn.model?.startsWith('vendor') && { providerOptions: { openai: { previousResponseId: 'r' } } }),
    ...(!isAgent && { messages }),
    ...hookOf(world, turn, isAgent),
  }
  const settings = gated(world.run, given, { ...options, vendorHistory: turn.model === 'vendorAllowed' })
  if (turn.model === 'wrappedLater') {
    const middleware = extractReasoningMiddleware({ tagName: 't' })
    settings.model = wrapLanguageModel({ model: settings.model, middleware })
  }
  if (turn.engine === 'generate') return addedBy(await generateText(settings))
  if (turn.engine === 'agent') return addedBy(await new ToolLoopAgent(settings).generate({ messages }))
  const result = isAgent ? await new ToolLoopAgent(settings).stream({ messages }) : streamText(settings)
  await result.consumeStream({ onError: (error) => errors.push(error) })
  if (errors.length > 0) throw errors[0]
  // The results of approved tools belong to the browser's message of the turn before, which is not kept here.
  const isWhole = turn.engine === 'ui' && messages.at(-1).role === 'user'
  return isWhole ? throughUi(result, settings.tools) : addedBy(result)
}
