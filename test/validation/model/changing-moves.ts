// Engines that live with sources that change: chats that reread, and tools that mutate.
import { actors, type Choices } from './choices.js'
import { type Move, on, succeed } from './engine-moves.js'
import type { Script } from './script.js'
import { hash, lineageOf, type Source, type Step, texts } from './state.js'

const bare = ({ provider, id }: Source) => ({ provider, id })

const sourcesUnder = (step: Step) =>
  [...lineageOf([step])].flatMap(({ receipts }) => receipts.map(({ source }) => bare(source)))

function edit(script: Script, choose: Choices, source?: Source) {
  if (!source) return
  script.outside(({ pages }) => {
    const { id } = source
    if (choose.oneIn(12)) delete pages[id]
    else if (choose.oneIn(11)) pages[id] = { text: choose.pick(texts), only: [choose.pick(actors)] }
    else pages[id] = { ...pages[id], text: choose.pick(texts), revision: pages[id]?.revision && script.newId('v') }
  })
}

/** Mostly as a chat should, and now and then with a part, a source left out, or a call that fails. */
function catchUp(step: Step, changed: Source[], script: Script, choose: Choices) {
  const sources = changed.map((source) => (choose.oneIn(10) ? { ...source, quote: 'o' } : source))
  const { items = [] } = script.inRun(step.run, 'resolve', { sources })
  const id = script.newId('t')
  script.inStep(step, 'attempts', {
    id,
    promptSha256: hash('prompt'),
    included: items.filter(() => !choose.oneIn(12)),
    offered: [],
  })
  const made = script.state.attempt(id)
  if (made) script.inAttempt(made, 'settle', { delivery: choose.oneIn(8) ? 'failed' : 'responded' })
}

function turn(last: Step, script: Script, choose: Choices): Step | undefined {
  if (!choose.oneIn(4)) edit(script, choose, choose.pick(sourcesUnder(last)))
  const run = (choose.oneIn(8) && choose.run()) || last.run
  const id = script.newId('s')
  const { notices = [] } = script.inRun(run, 'steps', {
    id,
    name: 'turn',
    consumer: 'prompt',
    uses: [{ step: last.id }],
    onChange: 'reread',
  })
  const step = script.state.step(id)
  if (!step) return
  const changed = [...new Set<string>(notices.map((line: string) => line.split(' ')[1]))].map((key) => {
    const [provider, id] = key.split('/')
    return { provider, id }
  })
  for (let calls = choose.oneIn(5) ? choose.below(3) : 1; calls > 0; calls--) catchUp(step, changed, script, choose)
  if (choose.oneIn(6)) script.inRun(run, 'gate', { step: id, uses: choose.oneIn(2) ? [] : choose.list(run) })
  succeed(step, script)
  if (choose.oneIn(5)) edit(script, choose, choose.pick(changed))
  script.inRun((choose.oneIn(5) && choose.run()) || run, 'gate', { uses: [{ step: id }], ...choose.audience() })
  if (choose.oneIn(3)) script.inRun(run, 'filter', { uses: [{ step: last.id }, { step: id }] })
  return step
}

function mutate(last: Step, script: Script, choose: Choices) {
  const id = script.newId('s')
  script.inRun(last.run, 'steps', { id, name: 'tool', consumer: 'tool', uses: [{ step: last.id }] })
  const step = script.state.step(id)
  if (!step) return
  const source = choose.pick(sourcesUnder(step)) ?? choose.source()
  if (choose.oneIn(6)) edit(script, choose, source)
  const { status } = script.inStep(
    step,
    'mutations',
    choose.oneIn(2) ? { sources: [source] } : { provider: source.provider },
  )
  edit(script, choose, source)
  if (status === 201 && !choose.oneIn(5)) script.endMutation(script.state.mutations.at(-1)!)
  if (choose.oneIn(4)) return
  succeed(step, script)
  script.inRun(last.run, 'gate', { uses: [{ step: id }] })
}

const reader = (choose: Choices, { state }: Script) =>
  choose.pick(
    state.steps
      .filter((step) => step.status === 'succeeded' && step.run.status === 'running' && sourcesUnder(step).length > 0)
      .slice(-3),
  )

export const changingMoves: Record<string, [number, Move]> = {
  chat: [
    7,
    on(reader, (first, script, choose) => {
      let last: Step | undefined = first
      for (let turns = 1 + choose.below(3); last && turns > 0; turns--) last = turn(last, script, choose)
    }),
  ],
  mutate: [4, on(reader, mutate)],
  endMutation: [
    2,
    on(
      (choose, { state }) => choose.pick(state.mutations.slice(-3)),
      (mutation, script) => script.endMutation(mutation),
    ),
  ],
  enforce: [
    1,
    (script, choose) =>
      script.configure({
        enforce: choose.pick([[], ['source_forbidden'], ['source_changed', 'provider_unavailable']]),
      }),
  ],
}
