// The body of a planned node. It shows all that it gets to a model and an effect, and writes all of it on.
import { AIMessage, RemoveMessage } from '@langchain/core/messages'
import {
  Annotation,
  Command,
  getStore,
  interrupt,
  Overwrite,
  REMOVE_ALL_MESSAGES,
  START,
  StateGraph,
  task,
} from '@langchain/langgraph'
import { InMemoryCache } from '@langchain/langgraph-checkpoint'
import { currentStep } from '../../../../src/adapters/langgraph/index.js'
import type { NodePlan } from './plans.js'

/** What one execution of a graph has done. Nodes find it in their config. */
export interface Trial {
  /** Called where a source may change, since no node is between its gate and its effect. */
  rest(): void
  sink(where: string, text: string): void
  /** The nodes whose planned failure is behind them. */
  failed: Set<string>
  /** A verdict can't hold a marker, so the markers behind each node's verdict are kept here. */
  verdicts: Map<string, { stage: number; text: string }>
}

export interface Place {
  name: string
  stage: number
  /** Whether no other node runs at the same time. */
  isAlone: boolean
}

export const trialOf = (config): Trial => config.configurable.trial

/** The sources' texts are their markers. */
export const markersIn = (value: unknown): string =>
  [...new Set(JSON.stringify(value ?? '').match(/\d+ days|Shipping/g))].join(' ')

/** What a model repeats of these markers. Once told of the change, it no longer repeats the old one. */
export const repeated = (markers: string): string =>
  markers.includes('7 days') ? markers.replace('30 days', '') : markers

export function shownBy(state: object, { stage }: Place, trial: Trial): string {
  const verdicts = 'agreed' in state ? [...trial.verdicts.values()].filter((verdict) => verdict.stage < stage) : []
  return markersIn([state, verdicts])
}

function readerOf({ source, readsIn }: NodePlan, hitch: (text: string, config) => void): (config) => Promise<string> {
  const read = async () => (source ? (await currentStep().read({ provider: 'docs', id: source })).text! : '')
  if (!readsIn?.includes('inner graph')) {
    const look = readsIn === 'task' ? task('look', read) : read
    return async (config) => {
      const text = await look()
      hitch(text, config)
      return text
    }
  }
  const inner = new StateGraph(Annotation.Root({ found: Annotation<string>() }))
    .addNode('look', async ({ found }) => ({ found: found ?? (await read()) }), {
      cachePolicy: readsIn === 'cached inner graph',
    })
    .addNode('hitch', ({ found }, config) => void hitch(found, config))
    .addEdge(START, 'look')
    .addEdge('look', 'hitch')
    .compile({ cache: new InMemoryCache(), ...(readsIn === 'inner graph with memory' && { checkpointer: true }) })
  return async () => (await inner.invoke({})).found
}

export function bodyOf(plan: NodePlan, place: Place) {
  const { key, writesBy } = plan
  const { name, stage, isAlone } = place

  const read = readerOf(plan, (text, config) => {
    const trial = trialOf(config)
    if (plan.hitch === 'interrupt') interrupt(name)
    if (!plan.hitch || plan.hitch === 'interrupt' || trial.failed.has(name)) return
    trial.failed.add(name)
    if (isAlone) trial.rest()
    throw new Error(`planned failure after ${text}`)
  })

  return async (state, config) => {
    const trial = trialOf(config)
    const shown = shownBy(state, place, trial)
    if (!plan.rereads) trial.sink(`the effect of ${name}`, shown)
    const memos = plan.reads ? [] : await getStore()!.search(['memos'])
    const prompt = markersIn([shown, memos, await read(config), plan.rereads && (await currentStep().reread())])
    await currentStep().call({ prompt }, () =>
      trial.sink(`the ${plan.rereads ? 'rereading ' : ''}model of ${name}`, prompt),
    )
    const text = `${name} says ${plan.rereads ? repeated(prompt) : prompt}`

    if (writesBy === 'store') return getStore()!.put(['memos'], name, { text })
    if (writesBy === 'mutation' && isAlone && state.question) return void state.question.push(text)
    if (key === 'agreed') trial.verdicts.set(name, { stage, text })
    const value = { notes: [text], agreed: true, messages: [new AIMessage(text)], question: [text] }[key] ?? text
    if (writesBy === 'rewrite' && key === 'messages' && isAlone) {
      return { messages: [new RemoveMessage({ id: REMOVE_ALL_MESSAGES }), ...(state.messages ?? []), ...value] }
    }
    if (writesBy === 'Overwrite' && ['notes', 'text'].includes(key) && isAlone) return { [key]: new Overwrite(value) }
    return writesBy === 'Command' ? new Command({ update: { [key]: value } }) : { [key]: value }
  }
}
