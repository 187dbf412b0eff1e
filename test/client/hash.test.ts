import { createHash } from 'node:crypto'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { hashValue } from '#built/client/hash.js'

const sha256 = (text: string) => createHash('sha256').update(text).digest('hex')
const roundTrip = (value: unknown) => JSON.parse(JSON.stringify({ value })).value

test.each([
  ['é 語 🙂', 'é 語 🙂'],
  [undefined, 'null'],
  [{ b: [1.0, undefined], a: { z: undefined, é: 1e21 } }, '{"a":{"é":1e+21},"b":[1,null]}'],
  [{ at: new Date(0), run() {} }, '{"at":"1970-01-01T00:00:00.000Z"}'],
  [{ z: 1, toJSON: 'x' }, '{"toJSON":"x","z":1}'],
  [JSON.parse('{"__proto__":1}'), '{"__proto__":1}'],
])('%j is hashed as %s', (value, text) => expect(hashValue(value)).toBe(sha256(text)))

test('a value hashes the same after a round trip through JSON', () => {
  const leaf = fc.oneof(fc.jsonValue(), fc.date(), fc.uint8Array(), fc.constantFrom(undefined, 'a\ud800', -0))
  const value = fc.oneof(leaf, fc.sparseArray(leaf), fc.dictionary(fc.string(), leaf))
  fc.assert(
    fc.property(value, (each) => hashValue(roundTrip(each)) === hashValue(each)),
    { seed: 1, numRuns: 300 },
  )
})

test('strings that differ only in a lone surrogate hash differently', () => {
  const texts = ['a\ud800', 'a\ud801', 'a\ufffd', JSON.stringify('a\ud800')]
  expect(new Set(texts.map(hashValue)).size).toBe(texts.length)
})

test('what JSON would empty or cannot hold is refused', () => {
  const circle: any = {}
  circle.self = circle
  expect(() => hashValue(new DataView(new ArrayBuffer(1)))).toThrow(TypeError)
  for (const value of [new Map(), { in: [new Set()] }, new Error(), new Response(), Number.NaN, 1n, circle, () => {}]) {
    expect(() => hashValue(value)).toThrow(TypeError)
  }
})
