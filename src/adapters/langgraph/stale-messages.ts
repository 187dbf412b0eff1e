// Cuts from a chat what no longer passes.
import { type BaseMessage, RemoveMessage } from '@langchain/core/messages'
import type { Run } from '../../client/index.js'
import { type CutOptions, staleRounds } from '../shared/stale-rounds.js'
import type { Config } from './engine.js'
import { effectsIn, messagesOf, noteMessage } from './notes.js'
import { idsOf, roundsOf } from './rounds.js'
import { type Graph, workUnder } from './snapshots.js'

export interface StaleOptions extends CutOptions {
  /** A note takes the place of each round in which a tool ran. */
  noteEffects?: boolean | undefined
}

const removal = (id: string) => new RemoveMessage({ id })

export async function staleMessages(
  run: Run,
  graph: Graph,
  config: Config,
  { noteEffects, ...options }: StaleOptions,
): Promise<BaseMessage[]> {
  const latest = await graph.getState(config)
  // New input drops the writes of a superstep that did not finish, and removing a message that is not there throws.
  const { values } = latest.tasks.some(({ result }) => result) ? await graph.getState(latest.config) : latest
  const rounds = roundsOf(values)
  const stale = await staleRounds(run, rounds, options)
  const effects = noteEffects ? await effectsIn(run, (await workUnder(graph, latest)).flatMap(messagesOf)) : []

  const cuts = rounds.flatMap((round) => {
    const ids = idsOf(round)
    const own = effects.filter(({ askedIn }) => ids.includes(String(askedIn)))
    const hasLostResult = own.some(({ result }) => !result?.id || !ids.includes(result.id))
    if (!hasLostResult && !stale.has(round)) return []
    const tools = [...(noteEffects ? round.summarised : []), ...own.map(({ call }) => call.name)]
    // With the id of the round's first message, the note takes its place.
    return tools.length > 0 ? [noteMessage(tools, ids[0]), ...ids.slice(1).map(removal)] : ids.map(removal)
  })
  const ids = new Set(rounds.flatMap(idsOf))
  const inSubgraphs = effects.filter(({ askedIn }) => !ids.has(String(askedIn))).map(({ call }) => call.name)
  return inSubgraphs.length > 0 ? [...cuts, noteMessage(inSubgraphs)] : cuts
}
