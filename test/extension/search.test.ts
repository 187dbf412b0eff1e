import { readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import fc from 'fast-check'
import { beforeAll, expect, test } from 'vitest'
import { passagesOf } from '../../src/extension/providers/files/passages.js'
import { sha256 } from '../../src/protocol/digest.js'
import { scratchDir } from '../support/scratch.js'
import { openOne } from './support/reading.js'

const filler = 'Nothing of note stands in this paragraph, née «filler». '.repeat(8)
const dir = scratchDir({
  'access.yaml': 'alice: ["**"]\n"*": ["*.md"]',
  'outside.md': 'zeppelin',
  'docs/refunds.md': `${filler}\n\n# Refunds\nA refund takes ten days. ${filler}\n\n${filler}`,
  'docs/shipping.md': 'Shipping takes three days.',
  'docs/ru.md': 'Правила возврата товара. Ёлка.',
  'docs/fr.md': 'Le cafe\u0301 de la Straße est fermé.',
  'docs/zh.md': '我们的退款政策很简单，iPhone除外。',
  'docs/ja.md': 'ガイドラインは返品について説明します',
  'docs/ko.md': '환불은 열흘이 걸립니다',
  'docs/hr/pay.md': 'Salaries: refund refund refund days days.',
  'docs/.env': 'zeppelin',
  'docs/image.md': Buffer.from('zeppelin \xff', 'latin1'),
})
let search: Awaited<ReturnType<typeof openOne>>['search']
beforeAll(async () => {
  symlinkSync(join(dir, 'outside.md'), join(dir, 'docs/link.md'))
  search = (await openOne({ type: 'files', root: 'docs', access: 'access.yaml' }, dir)).search
})
const idsFor = async (...args: Parameters<typeof search>) => (await search(...args)).candidates.map(({ id }: any) => id)

test('ranks passages, and gives the range and version of each', async () => {
  const { candidates } = await search('How many days for a refund?', 'bob')
  const [{ id, range, sourceHash }] = candidates
  const bytes = readFileSync(join(dir, 'docs', id))
  expect(bytes.toString('utf8', range.start, range.end)).toMatch(/^# Refunds\nA refund takes ten days\.[^\n]*\n\n$/)
  expect(sourceHash).toBe(sha256(bytes))
  expect(candidates[1].id).toBe('shipping.md')
})

test.each([
  ['ВОЗВРАТ', 'ru.md'],
  ['елка', 'ru.md'],
  ['товары', 'ru.md'],
  ['правилах', 'ru.md'],
  ['(товара|.*', 'ru.md'],
  ['Café', 'fr.md'],
  ['ferme strasse', 'fr.md'],
  ['退款', 'zh.md'],
  ['款', 'zh.md'],
  ['iphone退款', 'zh.md'],
  ['ｉＰｈｏｎｅ', 'zh.md'],
  ['ｶﾞｲﾄﾞ', 'ja.md'],
  ['환불', 'ko.md'],
])('%s finds %s', async (goal, id) => {
  expect(await idsFor(goal)).toEqual([id])
})

test('finds only what the actor may read, and fills the limit from that', async () => {
  expect(await idsFor('refund salaries', 'alice', 1)).toEqual(['hr/pay.md'])
  expect(await idsFor('refund salaries', 'bob', 1)).toEqual(['refunds.md'])
})

test('what the actor may not read has no effect on the order', async () => {
  const files = { 'access.yaml': 'alice: ["**"]\nbob: ["*"]', 'docs/a': 'merger merger', 'docs/b': 'layoff memo' }
  const hidden = Object.fromEntries([1, 2, 3, 4, 5].map((number) => [`docs/board/${number}`, 'merger']))
  const { search } = await openOne(
    { type: 'files', root: 'docs', access: 'access.yaml' },
    scratchDir({ ...files, ...hidden }),
  )
  const best = async (actor: string) => (await search('merger layoff', actor)).candidates[0].id
  expect([await best('alice'), await best('bob')]).toEqual(['b', 'a'])
})

test('finds nothing in links, hidden files or binary files, or for a goal without words', async () => {
  for (const goal of ['zeppelin', '?!', '__proto__ constructor']) expect(await idsFor(goal)).toEqual([])
})

test('follows new, changed and deleted files', async () => {
  const file = join(dir, 'docs/new.md')
  writeFileSync(file, 'walrus')
  expect(await idsFor('walrus')).toEqual(['new.md'])
  writeFileSync(file, 'badger')
  expect([await idsFor('walrus'), await idsFor('badger')]).toEqual([[], ['new.md']])
  rmSync(file)
  expect(await idsFor('badger')).toEqual([])
})

test('passages cover a text, and never cut a character', () => {
  const piece = fc.tuple(fc.constantFrom('文', '😀', 'é', 'a', ' ', '\n', '\n#', '。'), fc.nat(900))
  const property = fc.property(fc.array(piece), (pieces) => {
    const text = pieces.map(([unit, count]) => unit.repeat(count)).join('')
    const bytes = Buffer.from(text)
    expect([...passagesOf(bytes)].map(({ start, end }) => bytes.toString('utf8', start, end)).join('')).toBe(text)
  })
  fc.assert(property, { seed: 1 })
})
