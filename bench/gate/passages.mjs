import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { interleave, latencyMs, report } from '../support/measure.mjs'
import { gateOver, newRun } from '../support/work.mjs'

const LINE_BYTES = 128
const lineOf = (index) => `${`Clause ${index} says that`.padEnd(LINE_BYTES - 1, ' the same holds')}\n`
const textOf = (lines) => Array.from({ length: lines }, (_, index) => lineOf(index)).join('')

/** Ranges of one to four lines, spread to the source's end. */
function refsOf(provider, id, count, lines) {
  return Array.from({ length: count }, (_, index) => {
    const end = Math.floor(((index + 1) * lines) / count) * LINE_BYTES - 1
    return { provider, id, range: { start: end + 1 - (1 + (index % 4)) * LINE_BYTES, end } }
  })
}

export async function passages(rig, store) {
  if (store !== 'sqlite') return
  const root = rig.folder()
  const gateway = await rig.gateway(await rig.database(store), {
    exact: { type: 'files', root },
    passage: { type: 'files', root, match: 'passage' },
  })
  async function gateOn(refs) {
    const run = await newRun(gateway)
    return gateOver(gateway, run, [{ step: await run.step(refs) }], 1)
  }

  writeFileSync(join(root, 'small'), textOf(512))
  const [lenient, exact] = [
    await gateOn(refsOf('passage', 'small', 20, 512)),
    await gateOn(refsOf('exact', 'small', 20, 512)),
  ]
  const unchanged = await interleave(latencyMs(lenient, 150), latencyMs(exact, 150))
  report('A gate over 20 passages of an unchanged source of 64 KiB, against match: exact', 'ms', unchanged, {
    must: 1.1,
    goal: 1,
  })

  const lines = (16 << 20) / LINE_BYTES - 1
  writeFileSync(join(root, 'large'), textOf(lines))
  const [many, few] = [
    await gateOn(refsOf('passage', 'large', 1000, lines)),
    await gateOn(refsOf('passage', 'large', 10, lines)),
  ]
  writeFileSync(join(root, 'large'), `A new first line.\n${textOf(lines)}`)
  const moved = await interleave(latencyMs(many, 5), latencyMs(few, 5))
  report('A gate over 1,000 moved passages of a source of 16 MiB, against 10', 'ms', moved, { must: 3, goal: 1.5 })
}
