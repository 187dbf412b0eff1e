// Random histories: the engines' moves, mixed with what authors, operators and outages do to them.
import fc from 'fast-check'
import { changingMoves } from './changing-moves.js'
import { actors, choices, pageIds } from './choices.js'
import { engineMoves, type Move } from './engine-moves.js'
import { race } from './race.js'
import { Script } from './script.js'
import { firstPages, firstProviders, type Providers, texts } from './state.js'

const configurations: Providers[] = [
  firstProviders(),
  { wiki: { match: 'access', writable: true }, feed: { match: 'exact' }, kb: { match: 'exact' } },
  { wiki: { match: 'passage', writable: true }, feed: { match: 'passage' }, kb: { match: 'access', writable: true } },
  { wiki: { match: 'exact', writable: true }, gone: { match: 'access' } },
]

/** A trouble that stops most work lasts for a few moves only. */
const spell =
  (begin: Move, end: Move): Move =>
  (script, choose) => {
    begin(script, choose)
    const kinds = ['gate', 'filter', 'work', 'read', 'attempt', 'succeed', 'newRun', 'write', 'evidence', 'settle']
    choose.upTo(3, () => engineMoves[choose.pick(kinds)][1](script, choose))
    end(script, choose)
  }

const moves: Record<string, [number, Move]> = {
  ...engineMoves,
  ...changingMoves,
  race: [12, race],
  edit: [
    5,
    (script, choose) =>
      script.outside(({ pages }) => {
        const id = choose.pick(pageIds)
        const changes = [{ text: choose.pick(texts) }, { revision: script.newId('v') }, { only: [choose.pick(actors)] }]
        if (choose.oneIn(8)) delete pages[id]
        else if (choose.oneIn(5)) pages[id] = { text: '', status: choose.pick(['unreadable', 'unavailable']) }
        else pages[id] = { ...firstPages()[id], ...pages[id], ...choose.pick([changes[0], ...changes]) }
      }),
  ],
  restore: [3, (script) => script.outside((state) => Object.assign(state, { pages: firstPages() }))],
  revoke: [1, (script, choose) => script.revoke({ source: choose.source() })],
  lift: [
    2,
    (script, choose) => script.state.revocations.length && script.lift(choose.below(script.state.revocations.length)),
  ],
  mode: [2, (script) => script.configure({ mode: script.state.project.mode === 'enforce' ? 'observe' : 'enforce' })],
  trouble: [
    5,
    (script, choose) =>
      choose.pick([
        spell(
          () => script.outside((state) => Object.assign(state, { outage: choose.pick(outages) })),
          () => script.outside((state) => Object.assign(state, { outage: undefined })),
        ),
        spell(
          () => script.configure({ status: 'archived' }),
          () => script.configure({ status: 'active' }),
        ),
        spell(
          () => script.revoke({ actor: choose.pick([...actors, 'carol']) }),
          () => script.lift(script.state.revocations.length - 1),
        ),
      ])(script, choose),
  ],
  restart: [2, (script, choose) => script.restart(choose.pick(configurations))],
  upheaval: [
    1,
    (script, choose) =>
      choose.pick([
        () => script.newEpoch(),
        () => {
          const actor = choose.pick(['alice', 'bob', 'carol'])
          const ids = script.state.runs.filter((run) => run.actor === actor).map(({ id }) => id)
          script.erase(actor)
          for (const id of ids.slice(0, 1)) script.createRun({ id, actor, origin: 'user' })
        },
      ])(),
  ],
}

const outages = ['provider_unavailable', 'provider_invalid', 'provider_unsupported']

const move = fc.record({
  kind: fc.constantFrom(...Object.entries(moves).flatMap(([kind, [weight]]) => Array<string>(weight).fill(kind))),
  dice: fc.noShrink(fc.array(fc.nat(3599), { minLength: 37, maxLength: 37 })),
})

function play(played: { kind: string; dice: number[] }[]) {
  const script = new Script()
  for (const actor of ['alice', 'bob']) script.createRun({ id: script.newId('r'), actor, origin: 'user' })
  for (const { kind, dice } of played) moves[kind][1](script, choices(script, dice))
  script.configure({ mode: 'enforce' })
  for (const run of script.state.runs) {
    script.listSteps(run)
    script.inRun(run, 'gate', { uses: 'all' })
  }
  return { lines: script.lines, excuses: script.state.excuses, [fc.toStringMethod]: () => `${played.length} moves` }
}

const someMoves = fc.noBias(fc.array(move, { maxLength: 100, size: 'max' }))

export const histories = someMoves.map(play)

/** These can share a gateway, each in a project of its own. */
export const historiesWithoutRestarts = someMoves.map((all) => play(all.filter(({ kind }) => kind !== 'restart')))
