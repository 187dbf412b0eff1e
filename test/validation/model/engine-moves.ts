// What engines do, well and badly. A move that finds nothing to act on does nothing.
import { actors, type Choices, outputOf } from './choices.js'
import type { Script } from './script.js'
import { hash, type Step, texts } from './state.js'

export type Move = (script: Script, choose: Choices) => unknown

export const on =
  <T>(
    find: (choose: Choices, script: Script) => T | undefined,
    act: (it: T, ...rest: Parameters<Move>) => unknown,
  ): Move =>
  (script, choose) => {
    const found = find(choose, script)
    if (found) act(found, script, choose)
  }

export const succeed = (step: Step, script: Script) =>
  script.inStep(step, 'finish', { outcome: 'succeeded', outputSha256: outputOf(step) })

const read = (step: Step, script: Script, choose: Choices) =>
  script.inStep(step, 'read', { sources: choose.upTo(2, choose.ref), partial: choose.oneIn(3) })

function start(script: Script, choose: Choices) {
  const run = choose.run()
  if (!run) return
  const body = choose.start(run)
  script.inRun(run, 'steps', body)
  return script.state.step(body.id)
}

function attempt(step: Step, script: Script, choose: Choices) {
  if (choose.oneIn(2)) script.inRun(step.run, 'resolve', { sources: choose.upTo(2, choose.ref), ...choose.audience() })
  const spoilt = choose.oneIn(6) && choose.pick([{ inputSha256: hash('') }, { revision: 'x' }, { revision: undefined }])
  const included = choose.upTo(2, () => choose.pick(script.items.slice(-4))).filter(Boolean)
  const id = script.newId('t')
  script.inStep(step, 'attempts', {
    id,
    promptSha256: hash('prompt'),
    included: included.map((item) => ({ ...item, ...spoilt })),
    offered: choose.oneIn(2) ? [] : choose.upTo(2, choose.source),
    ...(choose.oneIn(6) && { userInputSha256: hash('typed') }),
  })
  const made = script.state.attempt(id)
  if (made && !choose.oneIn(3)) script.inAttempt(made, 'settle', { delivery: 'responded' })
}

function write(step: Step, script: Script, choose: Choices) {
  const held = choose.pick(step.receipts)?.source
  const { provider, id } = held && !choose.oneIn(4) ? held : choose.source()
  const text = choose.pick([...texts, null])
  const { status } = script.inStep(step, 'writes', { source: { provider, id }, sourceHash: text && hash(text) })
  if (status !== 201 || choose.oneIn(6)) return
  script.outside(({ pages }) => {
    if (text === null) delete pages[id]
    else pages[id] = { ...pages[id], text, revision: pages[id]?.revision && script.newId('v') }
  })
}

const withStep = (run: Step['run'], choose: Choices) => (choose.oneIn(2) ? { step: choose.openIn(run)?.id } : {})

/** Each move with its weight. */
export const engineMoves: Record<string, [number, Move]> = {
  work: [
    14,
    (script, choose) => {
      const step = start(script, choose)
      if (!step) return
      if (!choose.oneIn(4)) read(step, script, choose)
      if (choose.oneIn(5)) attempt(step, script, choose)
      if (choose.oneIn(6)) write(step, script, choose)
      succeed(step, script)
    },
  ],
  start: [9, start],
  read: [5, on((choose) => choose.open(), read)],
  attempt: [7, on((choose) => choose.open(), attempt)],
  write: [4, on((choose) => choose.open(), write)],
  succeed: [6, on((choose) => choose.open(), succeed)],
  fail: [
    2,
    on(
      (choose) => choose.open(),
      (step, script, choose) => {
        const seen = choose.upTo(2, () => choose.pick(script.items.slice(-4))).filter(Boolean)
        const seenSteps = choose.upTo(2, () => choose.pick(script.state.steps).id)
        script.inStep(step, 'finish', {
          outcome: 'failed',
          ...(choose.oneIn(2) && { seen }),
          ...(choose.oneIn(3) && { seenSteps }),
        })
      },
    ),
  ],
  evidence: [
    3,
    on(
      (choose) => choose.attempt(),
      (attempt, script, choose) => {
        const offered = script.state.attempts
          .filter(({ step }) => step === attempt.step)
          .flatMap((it) => it.request.offered)
        script.inAttempt(attempt, 'evidence', choose.pick([...offered, choose.source()]))
      },
    ),
  ],
  settle: [
    2,
    on(
      (choose) => choose.attempt(),
      (attempt, script, choose) =>
        script.inAttempt(attempt, 'settle', { delivery: choose.pick(['responded', 'failed', 'unknown']) }),
    ),
  ],
  gate: [
    12,
    on(
      (choose) => choose.run(),
      (run, script, choose) => {
        const body = {
          consumer: choose.consumer(),
          uses: choose.uses(run),
          ...withStep(run, choose),
          ...choose.audience(),
        }
        const { redo } = script.inRun(run, 'gate', body)
        if (redo?.length && choose.oneIn(4)) script.inRun(run, 'discard', { steps: redo })
      },
    ),
  ],
  filter: [
    5,
    on(
      (choose) => choose.run(),
      (run, script, choose) => {
        const asked = choose.oneIn(4) ? { onChange: 'reread' } : withStep(run, choose)
        script.inRun(run, 'filter', { uses: choose.list(run, 4), ...asked, ...choose.audience() })
      },
    ),
  ],
  discard: [
    2,
    on(
      (choose, { state }) => choose.pick(state.steps),
      (step, script, choose) =>
        script.inRun((choose.oneIn(8) && choose.run()) || step.run, 'discard', { steps: [step.id] }),
    ),
  ],
  startAgain: [
    3,
    on(
      (choose) => choose.open(),
      (step, script, choose) => {
        const run = (choose.oneIn(8) && choose.run()) || step.run
        script.inRun(run, 'steps', { ...step.request, ...(choose.oneIn(8) && { name: 'other' }) })
      },
    ),
  ],
  attemptAgain: [
    2,
    on(
      (choose) => choose.attempt(),
      (attempt, script, choose) => {
        const step = (choose.oneIn(8) && choose.open()) || attempt.step
        script.inStep(step, 'attempts', { ...attempt.request, ...(choose.oneIn(8) && { model: 'other' }) })
      },
    ),
  ],
  newRun: [
    2,
    (script, choose) => {
      const id = choose.oneIn(4) ? 'r1' : script.newId('r')
      script.createRun({ id, actor: choose.pick(actors), origin: choose.oneIn(4) ? 'automated' : 'user' })
    },
  ],
  end: [
    1,
    on(
      (choose) => choose.run(),
      (run, script, choose) => {
        script.inRun(run, choose.oneIn(2) ? 'halt' : 'end')
        script.createRun({ id: script.newId('r'), actor: run.actor, origin: 'user' })
      },
    ),
  ],
  impact: [2, (script, choose) => script.impact(choose.source())],
}
