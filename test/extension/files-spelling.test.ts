import { renameSync, rmSync, symlinkSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { outcomes } from '../../src/extension/driver.js'
import { scratchDir } from '../support/scratch.js'
import { openOne } from './support/reading.js'
import { doctorOf } from './support/repository.js'

function open(root: string) {
  const access = join(scratchDir({ access: 'alice: ["**"]' }), 'access')
  return openOne({ type: 'files', root, access })
}

test('a Kubernetes volume is refused for its links, and the root that doctor names follows its updates', async () => {
  const volume = scratchDir({ '..1/hours.md': 'Open at nine.', '..2/hours.md': 'Open at ten.' })
  const root = join(volume, '..data')
  symlinkSync('..1', root)
  symlinkSync('..data/hours.md', join(volume, 'hours.md'))
  const { read } = await open(volume)
  expect(await read(['hours.md'])).toMatchObject([
    { code: 'source_forbidden', detail: expect.stringContaining('link') },
  ])
  expect(await read(['hours.md', 'absent'], { actor: 'bob' })).toEqual([outcomes.forbidden, outcomes.forbidden])
  expect((await doctorOf({ type: 'files', root: volume })).warnings).toEqual([expect.stringContaining(`to ${root}.`)])

  const { see, search } = await open(root)
  expect(await doctorOf({ type: 'files', root })).toMatchObject({ problems: [], warnings: [] })
  expect(await see(['hours.md'])).toEqual(['Open at nine.'])
  symlinkSync('..2', `${root}_tmp`)
  renameSync(`${root}_tmp`, root)
  rmSync(join(volume, '..1'), { recursive: true })
  expect(await see([(await search('ten')).candidates[0].id])).toEqual(['Open at ten.'])
})

test.each([
  ['NFD', 'NFD', 'NFC'],
  ['NFC', 'NFC', 'NFD'],
  ['NFC', 'NFD', 'NFC'],
])('a folder in %s with a file in %s, asked for in %s, is denied with the cause', async (folder, file, asked) => {
  const stored = `${'été'.normalize(folder)}/${'crème.md'.normalize(file)}`
  const root = scratchDir({ [stored]: 'Whip it.' })
  const { read, see, search } = await open(root)
  const id = stored.normalize(asked)
  expect(await read([id])).toMatchObject([{ ok: false, detail: expect.stringContaining('Unicode form') }])
  expect(await read([id], { actor: 'bob' })).toEqual([outcomes.forbidden])
  expect(await read([`${stored}x`])).toMatchObject([{ detail: outcomes.missing.detail, isRightConfirmed: true }])
  expect(await see([(await search('whip')).candidates[0].id])).toEqual(['Whip it.'])
  const { warnings } = await doctorOf({ type: 'files', root })
  expect(warnings).toEqual(file === 'NFD' ? [expect.stringContaining('NFC')] : [])
})

test('doctor names any other link', async () => {
  const root = scratchDir({ 'sub/a': 'a' })
  symlinkSync('a', join(root, 'sub/b'))
  expect((await doctorOf({ type: 'files', root })).warnings).toEqual([expect.stringContaining('"sub/b"')])
})
