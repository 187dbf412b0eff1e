import fc from 'fast-check'
import { expect, test } from 'vitest'
import { hashValue } from '../../../src/client/hash.js'
import { canonicalJson, sha256 } from '../../../src/protocol/digest.js'
import { patience, runs } from '../settings.js'

const key = fc.oneof(fc.string({ unit: 'binary', maxLength: 3 }), fc.constantFrom('__proto__', 'toJSON', '10', '9'))
const records = fc.array(fc.tuple(key, fc.jsonValue({ stringUnit: 'binary', maxDepth: 3 }))).map(Object.fromEntries)

const reversed = (value: any) =>
  Array.isArray(value)
    ? value.map(reversed)
    : value && typeof value === 'object'
      ? Object.fromEntries(
          Object.entries(value)
            .toReversed()
            .map(([name, it]) => [name, reversed(it)]),
        )
      : value

test('canonical JSON round-trips: it parses to the value, which gives the same text again', patience, () =>
  fc.assert(
    fc.property(records, (value) => {
      const text = canonicalJson(value)
      expect(JSON.parse(text)).toEqual(JSON.parse(JSON.stringify(value)))
      expect(canonicalJson(JSON.parse(text))).toBe(text)
    }),
    runs(300),
  ),
)

test('the order of keys changes no text, and the client hashes the text that the gateway writes', patience, () =>
  fc.assert(
    fc.property(records, (value) => {
      expect(canonicalJson(reversed(value))).toBe(canonicalJson(value))
      expect(hashValue(reversed(value))).toBe(sha256(canonicalJson(value)))
    }),
    runs(300),
  ),
)

test('keys are sorted by UTF-16 code units, and numbers take their shortest form', () => {
  const value = { '\uff01': 1e21, '😀': -0, 9: 1e-7, 10: 0.5 }
  expect(canonicalJson(value)).toBe('{"10":0.5,"9":1e-7,"😀":0,"\uff01":1e+21}')
})
