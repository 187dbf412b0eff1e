// Turns a move's random numbers into choices that fit the state, so that few requests are wasted on nothing.
import type { Script } from './script.js'
import { hash, type Run, type Step, texts } from './state.js'

export const actors = ['alice', 'alice', 'bob']
export const pageIds = ['a', 'a', 'b', 'b', 'c', 'd']
const names = ['plan', 'draft', 'check']

export const outputOf = (step: Step) => hash(step.id)

/** A die of 0 always makes the plainest choice, so that shrinking leads to plain histories. */
export function choices({ state, newId }: Script, dice: number[]) {
  let thrown = 0
  const below = (count: number) => (dice[thrown++ % dice.length] ?? 0) % count
  const pick = <T>(list: T[]): T => list[below(list.length || 1)]
  const oneIn = (count: number) => below(count) === count - 1
  const upTo = <T>(count: number, make: () => T) => Array.from({ length: 1 + below(count) }, make)
  /** Mostly one that fits, and now and then any. */
  const mostly = <T>(list: T[], fits: (it: T) => boolean) => pick(oneIn(12) ? list : list.filter(fits))

  const source = () => ({
    provider: oneIn(60) ? 'gone' : oneIn(6) ? 'feed' : oneIn(3) ? 'kb' : 'wiki',
    id: pick(pageIds),
  })
  const openIn = (run: Run) => mostly(state.steps, (step) => step.run === run && step.status === 'open')

  function ref() {
    const whole = source()
    if (whole.provider === 'kb' ? oneIn(5) : !oneIn(4)) return whole
    const quotes = ['one', 'page', 'one  page', 'top\none'].map((quote) => ({ quote }))
    const ranges = [
      { start: 2, end: 9 },
      { start: 0, end: 4 },
    ].map((range) => ({ range }))
    const indexed = { sourceHash: hash(texts[0]) }
    return { ...whole, ...pick([...quotes, ...ranges, indexed, { ...indexed, ...pick([...quotes, ...ranges]) }]) }
  }

  function use(run: Run) {
    const bound = state.steps.filter(({ status }) => status === 'succeeded')
    const step = pick(oneIn(6) ? state.steps : oneIn(2) ? bound : bound.slice(-3))
    if (oneIn(30)) return [pick([{ step: 'nothing' }, { name: 'nothing', outputSha256: hash('') }])]
    if (!step) return []
    if (step.status !== 'succeeded' && oneIn(2)) return [{ step: step.id, unfinished: true }]
    const outputSha256 = oneIn(15) ? hash('another output') : outputOf(step)
    if (step.run === run && oneIn(3)) return [{ name: step.name, outputSha256 }]
    return [oneIn(2) ? { step: step.id, outputSha256 } : { step: step.id }]
  }

  const list = (run: Run, most = 2) => upTo(most, () => use(run)).flat()
  const uses = (run: Run) => (oneIn(4) ? 'all' : list(run))
  const consumer = () => pick(['prompt', 'judge', 'interpolation', 'blackboard', 'resume', 'resume', 'recall', 'tool'])
  const audience = (): { audience?: string[] } =>
    oneIn(5) ? { audience: pick([['carol'], ['bob'], ['alice'], ['alice', 'bob', 'carol'], ['carol', 'carol']]) } : {}

  return {
    ...{ audience, below, pick, oneIn, upTo, mostly, source, ref, list, uses, consumer, openIn },
    run: () => mostly(state.runs, ({ status }) => status === 'running'),
    open: () => mostly(state.steps, ({ status }) => status === 'open'),
    attempt: () => mostly(state.attempts, ({ step }) => step.status === 'open'),
    start(run: Run) {
      const kind = oneIn(5) ? { consumer: 'prompt', onChange: 'reread' } : { consumer: consumer() }
      return { id: newId('s'), name: pick(names), ...kind, uses: oneIn(4) ? [] : uses(run), ...audience() }
    },
  }
}

export type Choices = ReturnType<typeof choices>
