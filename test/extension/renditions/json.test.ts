import fc from 'fast-check'
import { expect, test } from 'vitest'
import { selectJson } from '../../../src/extension/renditions/json.js'
import { canonicalJson } from '../../../src/protocol/digest.js'
import { openRendering } from '../support/documents.js'

const select = (json: string, keeps = false, pointers: string[] = []) =>
  selectJson(Buffer.from(json), { kind: 'json', encoding: 'utf-8', keeps, pointers })

const ORDER = '{"z": 1, "lines": [{"sku": "x", "n": 1}, {"n": 2}, 3], "a/b": {"~": null, "c": {}}, "__proto__": 2}'

test.each([
  [['/z', '/absent'], '{"z":1}'],
  [['/lines/*/sku'], '{"lines":[{"sku":"x"},null,null]}'],
  [['/lines/1', '/lines/01', '/lines/-'], '{"lines":[null,{"n":2},null]}'],
  [['/a~1b/~0', '/*/c'], '{"a/b":{"c":{},"~":null}}'],
  [['/__proto__', '/constructor', '/z/deeper'], '{"__proto__":2}'],
  [['/lines/0/n', '/lines/0'], '{"lines":[{"n":1,"sku":"x"},null,null]}'],
])('pick: %j', (pointers, text) => expect(select(ORDER, true, pointers)).toBe(text))

test.each([
  [['/lines', '/a~1b', '/absent', '/z/deeper'], '{"__proto__":2,"z":1}'],
  [['/lines/*/n', '/lines/2', '/a~1b/*'], '{"__proto__":2,"a/b":{},"lines":[{"sku":"x"},{},null],"z":1}'],
  [['/*'], '{}'],
])('omit: %j', (pointers, text) => expect(select(ORDER, false, pointers)).toBe(text))

test('a number that a double would change keeps its digits, and any other is canonical', () => {
  const kept = '[9007199254740993,0.10000000000000001,1e400,-1E-400,9223372036854775808,1.00000000000000000001]'
  expect(select(kept)).toBe(kept)
  expect(select('[1.0, 1E2, -0, 0e999, 0.50, 1e21, 100e-9, 7300000000000000000]')).toBe(
    '[1,100,0,0,0.5,1e+21,1e-7,7300000000000000000]',
  )
})

test('without pointers it gives RFC 8785 text', () => {
  const documents = fc.array(fc.jsonValue({ stringUnit: 'binary' }))
  const isCanonical = (value: unknown[]) => expect(select(JSON.stringify(value, null, 1))).toBe(canonicalJson(value))
  fc.assert(
    fc.property(documents, (value) => void isCanonical(value)),
    { seed: 14, numRuns: 300 },
  )
})

test('it accepts what JSON.parse accepts', () => {
  const tokens = fc.constantFrom(...'{ } [ ] , : "a" " \\ 0 1 - . e true nul \n \u00a0'.split(' '))
  const passes = (parse: (json: string) => unknown, json: string) => {
    try {
      return parse(json) !== undefined
    } catch {
      return false
    }
  }
  const texts = fc.array(tokens, { maxLength: 6 }).map((list) => list.join(''))
  fc.assert(
    fc.property(texts, (json) => passes(select, json) === passes(JSON.parse, json)),
    { seed: 14, numRuns: 5000 },
  )
})

const textOf = await openRendering({ pick: ['/id'] })
const PADDING = ' '.repeat(100_000)

test.each([
  ['a page', '<html>Sign in</html>', 'is not JSON'],
  ['two documents', '{"id":1} {"id":2}', 'is not JSON'],
  ['a key twice', '{"id":1,"\\u0069d":1}', 'a key twice'],
  ['a key twice in a part that is dropped', '{"id":1,"a":{"b":1,"b":2}}', 'a key twice'],
  ['an error in place of the document', '{"error":"not found"}', 'No pointer'],
  ['deep nesting', `{"id":${'['.repeat(10_000)}`, 'nested more than 512'],
])('%s is refused, whether small or large', async (_, json, cause) => {
  for (const padding of ['', PADDING])
    expect(await textOf(json + padding)).toMatch(new RegExp(`^source_unreadable: .*${cause}`))
})

test('a byte order mark is no change', async () => {
  for (const encoding of ['utf8', 'utf16le'] as const)
    expect(await textOf(Buffer.from('\ufeff{"id": "é"}', encoding))).toBe('{"id":"é"}')
})

test('providers with other pointers get their own text of one large source', async () => {
  const json = `{"id":1,"b":2}${PADDING}`
  expect([await textOf(json), await (await openRendering({ omit: ['/id'] }))(json)]).toEqual(['{"id":1}', '{"b":2}'])
})
