// What each kind of node gets of a chat in which a model rereads. The thread itself keeps all its messages.
import { type BaseMessage, isAIMessage, isBaseMessage } from '@langchain/core/messages'
import type { RereadOptions, Run } from '../../client/index.js'
import { staleRounds, unrereadable } from '../shared/stale-rounds.js'
import { withoutAncestors } from './compact.js'
import { digest, isEmpty } from './digest.js'
import type { Values } from './engine.js'
import { lineageIn } from './lineage.js'
import { effectsIn, noteMessage } from './notes.js'
import { idsOf, type Round, roundsOf } from './rounds.js'

export interface View {
  state: Values
  /** The ids of the notes that stand for rounds which were left out. */
  notes: string[]
  /** The keys whose values no conditional edge has built, although the node got them in a `Send`. */
  notBuilt?: string[]
}

export interface ViewOptions extends RereadOptions {
  noteEffects?: boolean | undefined
  audience?: readonly string[] | undefined
}

/** The key under which an agent sends one call to its tools node. */
export const TOOL_CALL = 'lg_tool_call'

export const isChat = (messages: unknown): messages is BaseMessage[] =>
  Array.isArray(messages) && messages.every(isBaseMessage)

export const wholeView = (state: Values): View => ({ state, notes: [] })

async function without(run: Run, state: Values, rounds: Round[], stale: Set<Round>, { noteEffects }: ViewOptions) {
  if (stale.size === 0) return wholeView(state)
  const cut = [...stale].flatMap((round) => round.messages)
  const effects = noteEffects ? await effectsIn(run, cut) : []
  const notes: string[] = []
  const messages = rounds.flatMap((round) => {
    if (!stale.has(round)) return round.messages
    const own = effects.filter(({ askedIn }) => idsOf(round).includes(String(askedIn)))
    const tools = [...(noteEffects ? round.summarised : []), ...own.map(({ call }) => call.name)]
    if (tools.length === 0) return []
    notes.push(crypto.randomUUID())
    return noteMessage(tools, notes.at(-1))
  })
  return { state: { ...state, messages }, notes }
}

/** For a node that rereads: all but what may no longer be read, or would need too much to be reread. */
export async function rereadableView(run: Run, state: Values, options: ViewOptions): Promise<View> {
  const rounds = roundsOf(state)
  const listed = withoutAncestors([...new Set(rounds.flatMap(({ uses }) => uses))], lineageIn(state), true)
  return without(run, state, rounds, await unrereadable(run, rounds, listed, options), options)
}

/** For a hook: what is not outdated. The last round stays even if it is, since the hook may be there to check it. */
export async function currentView(run: Run, state: Values, options: ViewOptions): Promise<View> {
  const rounds = roundsOf(state)
  const stale = await staleRounds(run, rounds, { onlyEnforced: true, audience: options.audience })
  for (const last of rounds.slice(-1)) stale.delete(last)
  return without(run, state, rounds, stale, options)
}

/** For tools: the answer that called them, and the results that it has so far. */
export function callView(state: Values): View {
  const round = roundsOf(state).findLast(({ messages: [first] }) => first && isAIMessage(first))
  const [asking] = round?.messages ?? []
  if (!round || !asking || !isAIMessage(asking)) return wholeView(state)
  // An answer that no step wrote may have been built by an edge, from anything in the state.
  if (!round.uses.every((use) => lineageIn(state).some((handle) => handle === use))) return wholeView(state)
  const sent = state[TOOL_CALL]
  const isAsked = !!sent && asking.tool_calls?.some((call) => digest(call) === digest(sent))
  const notBuilt = [
    'messages',
    ...(isAsked ? [TOOL_CALL] : []),
    ...Object.keys(state).filter((key) => isEmpty(state[key])),
  ]
  return { state: { ...state, messages: round.messages }, notes: [], notBuilt }
}
