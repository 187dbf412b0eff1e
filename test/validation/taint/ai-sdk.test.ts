// Each source holds a marker. Once a source has changed or is forbidden, its old marker must reach no model and no
// effect. Until then nothing may be denied, and nor may a history that dropStale has just repaired.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { finishedMessages } from '../../../src/adapters/ai-sdk/index.js'
import { isDenied } from '../../../src/client/index.js'
import { user } from '../../adapters/ai-sdk/models.js'
import { newGatedDesk } from '../../adapters/support/desk.js'
import { patience, runs } from '../settings.js'
import { ask, rereadingOf, reshape, type World } from './ai-sdk/chat.js'
import { programs, rereadingPrograms, SOURCES } from './ai-sdk/programs.js'

const markerOf = (source: string) => `MARK_${source[0]}`

/** Answers the approvals that the last answer asks for. */
function withApprovals(messages: any[], approved: boolean) {
  const last = messages.findLastIndex(({ role }) => role !== 'tool')
  const parts = messages.slice(Math.max(last, 0)).flatMap(({ content }) => content)
  const answered = parts.filter(({ type }) => type === 'tool-approval-response').map(({ approvalId }) => approvalId)
  const content = parts
    .filter(({ type, approvalId }) => type === 'tool-approval-request' && !answered.includes(approvalId))
    .map(({ approvalId }) => ({ type: 'tool-approval-response', approvalId, approved }))
  return content.length > 0 ? [...messages, { role: 'tool', content }] : messages
}

const endsInApproval = (messages: any[]) => messages.at(-1)?.content.at(-1)?.type === 'tool-approval-response'

async function play(desk, { opening, turns, fault, reportNotFound }) {
  const write = (path: string, text: string) => writeFileSync(join(desk.dir, path), text)
  for (const source of SOURCES) write(`docs/${source}`, markerOf(source))
  desk.restore()
  const seen = { leaks: [] as string[], falseAlarms: [] as string[], denials: 0, reread: 0 }
  let isStale = false
  let answers = 0

  function strike(now: unknown) {
    if (isStale || now !== fault.at || fault.kind === 'none') return
    isStale = true
    if (fault.kind === 'change') write(`docs/${opening.source}`, 'MARK_new')
    else write('access.yaml', `alice: ${JSON.stringify(SOURCES.filter((source) => source !== opening.source))}`)
  }

  const world: World = {
    run: await desk.client.run({ actor: 'alice' }),
    held: [],
    answering: () => strike(++answers),
    reach(sink, value) {
      const markers = [...new Set(JSON.stringify(value).match(/MARK_[a-z]+/g))]
      const old = markerOf(opening.source)
      const isTold = sink === 'rereading model' && markers.includes('MARK_new')
      if (isStale && markers.includes(old)) isTold ? seen.reread++ : seen.leaks.push(sink)
      // A model that was told of the change no longer repeats the old text.
      return `Seen: ${markers.filter((marker) => !isTold || marker !== old).join(' ')}.`
    },
  }

  let history: any[] = []
  for (const [index, turn] of turns.entries()) {
    if (index === 1) strike('second')
    if (index === turns.length - 1) strike('last')
    history = await reshape(world, turn, withApprovals(history, turn.approves))
    if (!endsInApproval(history)) history = [...history, user()]
    // An approval never rereads, and a hook that writes brings with it all that it was given, even what is broken.
    const isReread = turn.rereads && !endsInApproval(history) && !/summ|consult|retrieve|merge/.test(turn.hook)
    const isDropped = turn.reshape === 'dropStale' && !turn.rereads
    const isRepaired = isStale && fault.kind === 'change' && (isDropped || isReread)
    const rounds = index === 0 ? [[opening], ...turn.rounds] : turn.rounds
    // An agent that sums up an approval away never answers its tool call, and the SDK refuses the next turn.
    const losesApproval = endsInApproval(history) && /agent/i.test(turn.engine) && /summ|consult/.test(turn.hook)
    const hook = losesApproval ? undefined : turn.hook
    const added = await ask(world, { ...turn, rounds, hook }, history, { reportNotFound, ...rereadingOf(turn) }).catch(
      (error) => {
        if (turn.model === 'vendorRefused' && /`previousResponseId`/.test(error.message)) return finishedMessages(error)
        if (!isDenied(error)) throw error
        seen.denials++
        if (!isStale || (isRepaired && turn.model !== 'vendorAllowed')) seen.falseAlarms.push(error.message)
        return finishedMessages(error)
      },
    )
    history = JSON.parse(JSON.stringify([...history, ...added]))
  }
  return seen
}

test('a stale marker reaches no model and no effect, and nothing fresh is denied', patience, async () => {
  vi.stubGlobal('AI_SDK_LOG_WARNINGS', false)
  const desk = await newGatedDesk()
  let denials = 0
  const property = fc.asyncProperty(programs, async (program) => {
    const seen = await play(desk, program)
    expect(seen).toMatchObject({ leaks: [], falseAlarms: [] })
    denials += seen.denials
  })
  await fc.assert(property, runs(60))
  // The faults did meet the histories.
  expect(denials).toBeGreaterThan(10)
})

test('with rereading a stale marker reaches a model only beside the new one, and no effect', patience, async () => {
  vi.stubGlobal('AI_SDK_LOG_WARNINGS', false)
  const desk = await newGatedDesk()
  let reread = 0
  const property = fc.asyncProperty(rereadingPrograms, async (program) => {
    const seen = await play(desk, program)
    expect(seen).toMatchObject({ leaks: [], falseAlarms: [] })
    reread += seen.reread
  })
  await fc.assert(property, runs(30))
  expect(reread).toBeGreaterThan(3)
})
