// Who is shown what a node does, besides the thread's actor.
import type { LangGraphRunnableConfig } from '@langchain/langgraph'
import { inStep } from '../../client/adapter.js'
import type { Run } from '../../client/index.js'
import { audienceOfCall, listOfActors, type ToolAudience } from '../shared/tool-audience.js'
import { isRecord } from '../shared/values.js'
import type { Values } from './engine.js'
import { messagesOf } from './notes.js'
import { TOOL_CALL } from './views.js'

type Actors = readonly string[]
type Call = { name: string; args?: unknown }

/** A list, or a function that gives one. */
export type AudienceFrom<Args extends unknown[]> = Actors | { of(...args: Args): Actors | PromiseLike<Actors> }['of']

export type ThreadAudience = AudienceFrom<[config: LangGraphRunnableConfig]>

export async function audienceFrom<Args extends unknown[]>(given: AudienceFrom<Args> = [], ...args: Args) {
  return listOfActors(typeof given === 'function' ? await given(...args) : given)
}

/** The audiences of all the calls that a tools node is about to make, since they share its step. */
export async function audienceOfRound(state: Values, toolAudience: ToolAudience | undefined): Promise<string[]> {
  if (!toolAudience) return []
  const asking = messagesOf(state).findLast((message) => message.getType() === 'ai')
  const calls: unknown[] = state[TOOL_CALL]
    ? [state[TOOL_CALL]]
    : [Reflect.get(asking ?? {}, 'tool_calls') ?? []].flat()
  // A call whose audience can't be told is refused when its turn comes.
  const each = calls
    .filter(isRecord)
    .map(({ name, args }) => audienceOfCall(toolAudience, String(name), args).catch(() => []))
  return (await Promise.all(each)).flat()
}

export class UnknownAudience extends Error {}

/** Runs one call. If it has members that its node's step lacks, as after a middleware changed it, it gets its own step. */
export type CallGate = <T>(call: Call, send: () => T) => Promise<Awaited<T>>

/** `added` gets those members. */
export const callGate =
  (run: Run, bound: Actors, toolAudience: ToolAudience | undefined, added: string[]): CallGate =>
  async <T>({ name, args }: Call, send: () => T): Promise<Awaited<T>> => {
    const audience = await audienceOfCall(toolAudience, name, args).catch((cause) => {
      throw new UnknownAudience('The tool was not run: its input does not say who is shown it.', { cause })
    })
    if (audience.every((member) => bound.includes(member))) return await send()
    added.push(...audience)
    const step = await run.start('audience', { uses: [], consumer: 'tool', audience })
    try {
      const result = await inStep(step, send)
      await step.finish(null)
      return result
    } finally {
      await step.fail()
    }
  }
