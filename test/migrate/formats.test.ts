import { isUtf8 } from 'node:buffer'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { NULL_END, VALUE_END } from '../../migrate/rows.js'
import { encodeBatch } from '../../migrate/target/encode.js'
import { decodeRows } from '../../migrate/target/read-back.js'

const SEEDED = { seed: 9, numRuns: 1000 }

const joined = (values: (string | bigint | Buffer | null)[]) =>
  Buffer.concat(
    values.flatMap((value) => [
      Buffer.isBuffer(value) ? value : Buffer.from(`${value ?? ''}`),
      Buffer.of(value === null ? NULL_END : VALUE_END),
    ]),
  )

test("COPY's text format decodes to the values that it was made from", () => {
  const escapes = { '\\': '\\\\', '\b': '\\b', '\t': '\\t', '\n': '\\n', '\v': '\\v', '\f': '\\f', '\r': '\\r' }
  const text = fc.string({ unit: fc.constantFrom(...Object.keys(escapes), ...'N]é😀\x01', 'plain') })
  const escaped = (value: string | null) =>
    value === null ? '\\N' : [...value].map((character) => escapes[character] ?? character).join('')
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.option(text), fc.option(text))), (rows) => {
      const copy = Buffer.from(rows.map((row) => `${row.map(escaped).join('\t')}\n`).join(''))
      expect(decodeRows(copy)).toEqual({ bytes: joined(rows.flat()), rows: rows.length })
    }),
    SEEDED,
  )
})

test('a row is encoded exactly if Postgres can hold its text, and not at all otherwise', () => {
  const columns = [
    { name: 'text', type: 'text' },
    { name: 'integer', type: 'integer' },
  ] as const
  const bytes = fc.array(fc.constantFrom([0], [0xc3], [0xa9], [0xfe], [0xff], [0x2d], [0xc3, 0xa9], [49, 50, 51]), {
    maxLength: 4,
  })
  const integers = fc.oneof(fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n), fc.bigInt(0n, 10n ** 16n))
  fc.assert(
    fc.property(bytes, integers, (parts, integer) => {
      const text = Buffer.from(parts.flat())
      const row = encodeBatch({ bytes: joined([text, integer]), rows: 1 }, [...columns])
      expect(row !== undefined).toBe(isUtf8(text) && !text.includes(0))
      if (row) expect([row.subarray(6, -12), row.readBigInt64BE(row.length - 8)]).toEqual([text, integer])
    }),
    SEEDED,
  )
})
