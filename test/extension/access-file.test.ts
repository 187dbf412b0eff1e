import { execFileSync } from 'node:child_process'
import { rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { expect, test, vi } from 'vitest'
import { openAccess } from '../../src/extension/access/access.js'
import { readPlainLists } from '../../src/extension/access/plain-lists.js'
import { parseYamlFile } from '../../src/userfile/yaml.js'
import { scratchDir } from '../support/scratch.js'
import { patience, runs } from '../validation/settings.js'
import { patient } from './support/reading.js'

function world(text: string) {
  const baseDir = scratchDir({ 'access.yaml': text })
  const rightsOf = openAccess('access.yaml', { name: 'p', baseDir })
  const mayRead = async (actor: string, path: string) => (await rightsOf(actor, patient()))(path)
  return { file: join(baseDir, 'access.yaml'), rightsOf, mayRead }
}

const lines = (length: number, line: (index: number) => string) =>
  Array.from({ length }, (_, index) => `${line(index)}\n`).join('')

/** How often the event loop came round during `work`, by a clock that gains 1 ms each time it is read. */
async function turnsDuring(work: () => Promise<unknown>) {
  let nowMs = performance.now()
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => ++nowMs)
  let turns = 0
  let next = setImmediate(function count() {
    turns++
    next = setImmediate(count)
  })
  await work().finally(() => {
    clearImmediate(next)
    clock.mockRestore()
  })
  return turns
}

test.each([
  ['plain lists', lines(20_000, (index) => `u${index}: ["home/${index}/**"]`)],
  ['lists that need the full parser', lines(20_000, (index) => `u${index}: [!!str "home/${index}/**"]`)],
  ['aliases', `team: &team ["home/19999/**"]\n${lines(20_000, (index) => `u${index}: *team`)}`],
  ['aliases in lists', `team: &team home/19999/**\n${lines(20_000, (index) => `u${index}: [*team]`)}`],
])('20,000 actors with %s are read, and read again after an edit', patience, async (_, text) => {
  const { mayRead, file } = world(text)
  expect([await mayRead('u19999', 'home/19999/a'), await mayRead('u19999', 'home/1/a')]).toEqual([true, false])
  writeFileSync(file, text.replace(/u19999: .*/, 'u19999: []'))
  expect(await mayRead('u19999', 'home/19999/a')).toBe(false)
})

test('a request that arrives while an older file is parsed gets the newer rights', async () => {
  const others = lines(5000, (index) => `u${index}: [a]`)
  const { mayRead, file } = world(`${others}alice: [a]`)
  const earlier = mayRead('alice', 'a').catch(() => {})
  await new Promise((resolve) => setTimeout(resolve, 20))
  writeFileSync(file, `${others}alice: [b]`)
  expect(await mayRead('alice', 'a')).toBe(false)
  await earlier
})

test('many long paths, and many globs, let other work run', async () => {
  const { rightsOf } = world(
    JSON.stringify({ alice: ['*-*-*[m]'], bob: lines(2000, (n) => `*/d${n}`).split(/\n(?=.)/) }),
  )
  const [alice, bob] = [await rightsOf('alice', patient()), await rightsOf('bob', patient())]
  const longPaths = async () => {
    for (let count = 0; count < 500; count++) await alice('-'.repeat(1000))
  }
  expect(await turnsDuring(longPaths)).toBeGreaterThan(20)
  expect(await turnsDuring(() => bob('other'))).toBeGreaterThan(20)
})

test.each([
  ['a FIFO', (file: string) => execFileSync('mkfifo', [file])],
  ['a device', (file: string) => symlinkSync('/dev/zero', file)],
])('%s is refused, however often it is asked for', async (_, make) => {
  const { mayRead, file } = world('')
  rmSync(file)
  make(file)
  for (let count = 0; count < 10; count++) await expect(mayRead('alice', 'a')).rejects.toThrow('not a regular file')
})

const tenOf = (level: number) => Array(10).fill(`*l${level}`).join(', ')

test.each([
  ['stand for over', `l0: &l0 [a]\n${lines(12, (level) => `l${level + 1}: &l${level + 1} [${tenOf(level)}]`)}`],
  ['stand for over', `l0: &l0 {a: b}\n${lines(7, (level) => `l${level + 1}: &l${level + 1} {<<: [${tenOf(level)}]}`)}`],
  ['alias inside the value', 'alice: &self [*self]'],
  ['alias has no anchor', 'alice: *later\nbob: &later [a]'],
  ['<< must be followed by a map', '<<: [a]'],
  ['keys must be unique', 'alice: [a]\n"alice": [b]'],
  ['keys must be unique', '{"alice": ["a"], "alice": []}'],
])('the refusal says "%s" (%#), for an access file and for any other', async (cause, text) => {
  await expect(world(text).mayRead('alice', 'a')).rejects.toMatchObject({ fix: expect.stringContaining(cause) })
  expect(() => parseYamlFile(Buffer.from(text))).toThrow(cause)
})

test('an alias takes the nearest anchor before it, also through a merge', () => {
  const text = 'a: &x 1\nb: *x\nc: &x 2\nd: {<<: &m {e: *x}}\nf: *m\ng: {<<: *m, h: 3}'
  expect(parseYamlFile(Buffer.from(text)).value).toEqual({
    a: 1,
    b: 1,
    c: 2,
    d: { e: 2 },
    f: { e: 2 },
    g: { e: 2, h: 3 },
  })
})

test('what the quick reader reads, the full parser reads the same', patience, () => {
  const rarely = (usual: string[], odd: string[]) =>
    fc.oneof({ arbitrary: fc.constantFrom(...usual), weight: 9 }, fc.constantFrom(...odd))
  const word = rarely(
    ['a', 'b/**', '"!c, d"', "'e # f'", 'é', '"*"', 'g@h.i', 'j-k', '""'],
    [
      '007',
      'null',
      'True',
      'NULL/x',
      '~',
      '*x',
      '<<',
      '"<<"',
      'a b',
      'a:b',
      "'a''b'",
      '"a\\n"',
      '"a\tb"',
      '.inf',
      'a#b',
    ],
  )
  const list = fc.array(word, { maxLength: 3 }).map((words) => `[${words.join(', ')}]`)
  const block = fc
    .array(fc.tuple(rarely(['\n  - '], ['\n- ', '\n   - ', '\n  -', '\n  ', '\n\t- ', '\n#\n  - ']), word), {
      maxLength: 3,
    })
    .map((items) => items.flat().join(''))
  const entry = fc.tuple(
    rarely([''], [' ', '---\n', '...\n', '? ', '# c\n']),
    word,
    rarely([': ', ': &x '], [':', ' : ', ': &x', ':\t']),
    fc.oneof(word, list, block, fc.constant('*x')),
    rarely(['', ' # c'], ['#c', ',', '\n  more', '\n  - a', ' #\u2028z: a', '\u00a0']),
  )
  const yaml = fc
    .array(entry, { minLength: 1, maxLength: 4 })
    .map((all) => all.map((parts) => parts.join('')).join('\n'))
  const json = fc
    .dictionary(fc.string(), fc.array(fc.string({ unit: 'binary' })))
    .map((all) => JSON.stringify(all, null, 1))
  const asLists = (entries: any) => new Map([...entries].map(([actor, listed]) => [actor, [listed ?? []].flat()]))
  let read = 0
  const property = fc.property(fc.oneof({ arbitrary: yaml, weight: 9 }, json), (text) => {
    const quick = readPlainLists(text)
    if (!quick) return
    read++
    expect(asLists(quick)).toEqual(asLists(Object.entries(parseYamlFile(Buffer.from(text)).value as object)))
  })
  fc.assert(property, runs(4000))
  expect(read).toBeGreaterThan(800)
})
