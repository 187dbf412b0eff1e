import fc from 'fast-check'
import { expect, test } from 'vitest'
import { findParts, passagesOf } from '../../../src/extension/passages/passages.js'
import { quoteFinder } from '../../../src/runmgr/reads/quotes.js'
import { runs } from '../settings.js'

const pause = async () => {}
const textOf = (units: string[], maxLength: number) =>
  fc.string({ unit: fc.constantFrom(...units), maxLength, size: 'max' })
/** So few letters make lines that repeat, and that are parts of each other. */
const texts = textOf(['a', 'a', 'b', '\n', '\n', '\r\n', '\r'], 14)

function linesOf(text: string) {
  return [...text.matchAll(/([^\n]*?)(\r?\n|$)/g)]
    .filter(({ index }) => index === 0 || text[index - 1] === '\n')
    .map(({ index, 0: all, 1: line }) => ({ start: index, end: index + line.length, next: index + all.length }))
}

function timesIn(text: string, passage: string) {
  const lines = linesOf(text)
  return lines.filter(({ start }) => lines.some(({ end }) => end >= start && text.slice(start, end) === passage)).length
}

test('a part is found exactly where its lines stood once, and still stand', async () => {
  let [found, gone] = [0, 0]
  const ranges = fc.array(fc.tuple(fc.nat(), fc.nat()), { minLength: 1, maxLength: 6 })
  const edits = fc.tuple(texts, texts, fc.nat(), fc.nat())
  await fc.assert(
    fc.asyncProperty(texts.filter(Boolean), ranges, edits, async (before, pairs, [head, tail, from, to]) => {
      const after = head + before.slice(from % 4, before.length - (to % 4)) + tail
      const asked = pairs.map(([a, b]) => {
        const start = a % before.length
        return { start, end: start + 1 + (b % (before.length - start)) }
      })
      const tokens = await passagesOf(Buffer.from(before), asked, pause)
      const parts = asked.map((range, index) => ({ ...range, passage: tokens[index] }))
      const located = await findParts(
        Buffer.from(after),
        parts.filter(({ passage }) => passage),
        pause,
      )
      for (const part of parts) {
        const touched = linesOf(before).filter(({ start, next }) => start < part.end && part.start < next)
        const passage = before.slice(touched[0].start, touched.at(-1)!.end)
        expect(part.passage !== undefined).toBe(passage !== '' && timesIn(before, passage) === 1)
        if (!part.passage) continue
        const stands = timesIn(after, passage) > 0
        expect(located.get(part)?.bytes().toString()).toBe(stands ? before.slice(part.start, part.end) : undefined)
        if (stands) found++
        else gone++
      }
    }),
    runs(3000),
  )
  expect(Math.min(found, gone)).toBeGreaterThan(500)
})

test('many passages that share their longest line are all found after they move', async () => {
  const entries = Array.from({ length: 3000 }, (_, index) => `This line stands in every entry of the file.\n${index}\n`)
  let start = 0
  const ranges = entries.map(({ length }) => {
    start += length
    return { start: start - length, end: start }
  })
  const tokens = await passagesOf(Buffer.from(entries.join('')), ranges, pause)
  const parts = ranges.map((range, index) => ({ ...range, passage: tokens[index] }))
  const found = await findParts(Buffer.from(entries.toReversed().join('')), parts, pause)
  expect(parts.map((part) => found.get(part)?.bytes().toString())).toEqual(entries)
})

test('in a source whose lines all repeat, the search gives up and the whole source must match', async () => {
  const text = `${'0\n'.repeat(100_000)}1\n`
  let pauses = 0
  const count = async () => void pauses++
  const [token] = await passagesOf(Buffer.from(text), [{ start: 100_000, end: text.length }], count)
  expect([token, pauses < 50]).toEqual([undefined, true])
})

test('a quote is found where a pattern with any white space finds it, also across the pieces of a long text', async () => {
  const words = textOf(['a', 'é', '😀', ' ', ' ', '\n', '\r\n', '\u00a0'], 16)
  const padding = fc.oneof(fc.constant(0), fc.integer({ min: 65_520, max: 65_540 }))
  await fc.assert(
    fc.asyncProperty(
      padding,
      words,
      textOf(['a', 'é', '😀', ' ', '\t'], 4).filter(Boolean),
      async (length, end, quote) => {
        const text = 'x'.repeat(length) + end
        const match = text.includes(quote)
          ? new RegExp(quote).exec(text)
          : new RegExp(quote.replace(/\s+/g, '\\s+')).exec(text)
        const start = Buffer.byteLength(text.slice(0, match?.index))
        const content: any = { bytes: Buffer.from(text), isText: true }
        expect(await quoteFinder(content, pause)(quote)).toEqual(
          match ? { start, end: start + Buffer.byteLength(match[0]) } : undefined,
        )
      },
    ),
    runs(1500),
  )
})
