import fc from 'fast-check'
import { beforeAll, expect, test } from 'vitest'
import { VerificationError, verifyBundle, verifyCheckpoint } from '../../../src/ledger/verify/index.js'
import { startGateway } from '../../support/gateway.js'
import { newProject, success } from '../../support/project.js'
import { startWiki } from '../../support/wiki.js'
import { patience, runs } from '../settings.js'
import { editsOf, mutated, mutations } from './mutate.js'

let bundle: any
let key: string

beforeAll(async () => {
  const wiki = await startWiki()
  const project = await newProject(await startGateway({ providers: { wiki: wiki.entry } }), wiki)
  const run = await project.newRun()
  const step = await run.step('publish', ['b'], [await run.step('draft', ['a'])])
  bundle = success(await project.get(`/steps/${step}/proof`))
  key = success(await project.get('/ledger/keys')).keys[0]
})

/** Whatever is done to the input, it proves just what it proved before, or it is refused in the documented way. */
function provesNothingElse<Input>(inputs: fc.Arbitrary<Input>, verify: (input: Input) => unknown, truth: unknown) {
  let refusals = 0
  const property = fc.property(inputs, (input) => {
    let proven: unknown
    try {
      proven = verify(input)
    } catch (error: any) {
      refusals++
      return void expect(error, error.stack).toBeInstanceOf(VerificationError)
    }
    expect(proven).toEqual(truth)
  })
  fc.assert(property, runs(150))
  expect(refusals).toBeGreaterThan(runs(150).numRuns / 2)
}

const pieces = ['\n', '\n\n', '\r\n', ' ', '— ', '=', '+', '0', '1', 'A', '\ud800', '— other AAAAAAAA\n']

test('a damaged signed note proves nothing else', patience, () => {
  const truth = verifyCheckpoint(bundle.checkpoint, key)
  provesNothingElse(editsOf(bundle.checkpoint, pieces), (note) => verifyCheckpoint(note, key), truth)
})

test('a damaged key proves nothing else', patience, () => {
  const truth = verifyCheckpoint(bundle.checkpoint, key)
  provesNothingElse(editsOf(key, pieces), (other) => verifyCheckpoint(bundle.checkpoint, other), truth)
})

test('a bundle with a part replaced, added or left out proves nothing else', patience, () => {
  const damaged = fc.oneof(
    mutations.map((mutation) => mutated(bundle, mutation)),
    fc.shuffledSubarray(bundle.entries).map((entries) => ({ ...bundle, entries })),
    editsOf(bundle.contents, pieces).map((contents) => ({ ...bundle, contents })),
    fc.nat(bundle.entries.length - 1).chain((at) =>
      editsOf(bundle.entries[at].body, pieces).map((body) => ({
        ...bundle,
        entries: bundle.entries.with(at, { ...bundle.entries[at], body }),
      })),
    ),
  )
  provesNothingElse(damaged, (other) => verifyBundle(other, key), verifyBundle(bundle, key))
})
