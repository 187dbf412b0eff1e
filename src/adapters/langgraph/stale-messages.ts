// Cuts from a chat what no longer passes.
import { type BaseMessage, RemoveMessage } from '@langchain/core/messages'
import { unknownHandle } from '../../client/adapter.js'
import type { Handle, Run } from '../../client/index.js'
import { isTyped } from './digest.js'
import type { Config } from './engine.js'
import { lineageIn } from './lineage.js'
import { effectsIn, messagesOf, noteMessage, toolsBehind } from './notes.js'
import { Provenance } from './provenance.js'
import { type Graph, workUnder } from './snapshots.js'

/** A message, with the results of its tool calls: no model takes one without the other. */
interface Round {
  ids: string[]
  uses: Handle[]
  /** The tools of the earlier rounds that it summarises. */
  summarised: string[]
}

function roundsOf(values: unknown): Round[] {
  const provenance = new Provenance(lineageIn(values))
  const rounds: Round[] = []
  for (const message of messagesOf(values)) {
    const holders = provenance.holders('messages', message)
    const uses = holders.length > 0 || isTyped(message) ? holders : [unknownHandle('messages')]
    const round = message.getType() === 'tool' ? rounds.pop() : undefined
    rounds.push({
      ids: [...(round?.ids ?? []), String(message.id)],
      uses: [...(round?.uses ?? []), ...uses],
      summarised: round?.summarised ?? toolsBehind(message, provenance),
    })
  }
  return rounds
}

const removal = (id: string) => new RemoveMessage({ id })

export async function staleMessages(
  run: Run,
  graph: Graph,
  config: Config,
  noteEffects: boolean,
): Promise<BaseMessage[]> {
  const latest = await graph.getState(config)
  // New input drops the writes of a superstep that did not finish, and removing a message that is not there throws.
  const { values } = latest.tasks.some(({ result }) => result) ? await graph.getState(latest.config) : latest
  const rounds = roundsOf(values)
  const dropped = new Set((await run.filter([...new Set(rounds.flatMap(({ uses }) => uses))])).dropped)
  const effects = noteEffects ? await effectsIn(run, (await workUnder(graph, latest)).flatMap(messagesOf)) : []

  const cuts = rounds.flatMap(({ ids, uses, summarised }) => {
    const own = effects.filter(({ askedIn }) => ids.includes(String(askedIn)))
    const hasLostResult = own.some(({ result }) => !result?.id || !ids.includes(result.id))
    if (!hasLostResult && !uses.some((use) => dropped.has(use))) return []
    const tools = [...(noteEffects ? summarised : []), ...own.map(({ call }) => call.name)]
    // With the id of the round's first message, the note takes its place.
    return tools.length > 0 ? [noteMessage(tools, ids[0]), ...ids.slice(1).map(removal)] : ids.map(removal)
  })
  const ids = new Set(rounds.flatMap((round) => round.ids))
  const inSubgraphs = effects.filter(({ askedIn }) => !ids.has(String(askedIn))).map(({ call }) => call.name)
  return inSubgraphs.length > 0 ? [...cuts, noteMessage(inSubgraphs)] : cuts
}
