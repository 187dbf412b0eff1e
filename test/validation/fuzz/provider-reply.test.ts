// A small reply goes through JSON.parse, and a large one through the project's own scanner. They must agree.
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { readRecheckBody } from '../../../src/extension/providers/http/body.js'
import { driverContext } from '../../extension/support/reading.js'
import { patience, runs } from '../settings.js'
import { editsOf } from './mutate.js'

const asked = [
  { id: 'a', content: true },
  { id: 'b', content: false },
]

const read = (chunks: Buffer[], parsedWholeUpToBytes: number) =>
  readRecheckBody(chunks.map((chunk) => Buffer.from(chunk)) as any, asked, driverContext(), parsedWholeUpToBytes).catch(
    (error) => {
      expect(error, error.stack).toMatchObject({ code: 'provider_invalid' })
      return 'invalid'
    },
  )

async function bothWays(text: string, sizes: number[]) {
  const bytes = Buffer.from(text)
  const chunks: Buffer[] = []
  for (let at = 0; at < bytes.length; at += chunks.at(-1)!.length) {
    chunks.push(bytes.subarray(at, at + sizes[chunks.length % sizes.length]))
  }
  return { parsed: await read([bytes], bytes.length), scanned: await read(chunks, 0) }
}

const chunkSizes = fc.array(fc.constantFrom(1, 1, 2, 3, 5, 6, 7, 11, 12, 13, 100), { minLength: 1, maxLength: 5 })
const units = [
  'x',
  'u',
  'é',
  '😀',
  '}',
  ':',
  '\\"',
  '\\\\',
  '\\n',
  '\\/',
  '\\u0000',
  '\\u005c',
  '\\u00e9',
  '\\uD83D\\ude00',
]
const spelt = fc.array(fc.constantFrom(...units), { maxLength: 12 }).map((parts) => `"${parts.join('')}"`)
const base64 = fc.uint8Array().map((bytes) => `"${Buffer.from(bytes).toString('base64').replaceAll('/', '\\/')}"`)
const shuffled = (parts: string[]) => fc.shuffledSubarray(parts, { minLength: parts.length })
const decoy = '"more": {"text":"no","sources":[{"id":"a","base64":"bm8="}],"list":["text",[]]}'

const content = fc.oneof(
  fc.tuple(fc.constantFrom('"text":', '"t\\u0065xt" : ', '"base64":null,"text":'), spelt),
  fc.tuple(fc.constant('"base64":'), base64),
)
const soundReplies = fc
  .tuple(content, spelt, fc.constantFrom('ok', 'ok', 'ok', 'missing', 'forbidden'))
  .chain(([[field, value], other, status]) =>
    fc.tuple(
      shuffled(['"id":"a"', `"status":"${status}"`, field + value, '"revision":"7"', decoy]),
      shuffled(['"id":"b"', '"status":"ok"', `"text":${other}`]),
    ),
  )
  .chain((entries) => shuffled(entries.map((fields) => `{${fields}}`)))
  .chain((entries) => shuffled([`"sources" :\n[${entries}]`, decoy, '"text":"no"']))
  .map((fields) => `{${fields}}`)

test('the two ways differ on content that is given twice, which shows that both are taken', async () => {
  const twice = '{"sources":[{"id":"a","status":"ok","text":"x","text":"y"},{"id":"b","status":"ok"}]}'
  expect(await bothWays(twice, [7])).toMatchObject({ parsed: [{ ok: true }, { ok: true }], scanned: 'invalid' })
})

test('a sound reply reads the same, however it is spelt and cut', patience, () =>
  fc.assert(
    fc.asyncProperty(soundReplies, chunkSizes, async (text, sizes) => {
      const { parsed, scanned } = await bothWays(text, sizes)
      expect(parsed).not.toBe('invalid')
      expect(scanned).toEqual(parsed)
    }),
    runs(300),
  ),
)

const twice = ['"text":"x",', '"text":null,', '"status":"missing",', ',"sources":[]', ',"sources":[1,2]']
const pieces = [...'"\\{}[],:=u \n\0', '\\ud83d', '\\ude00', '\\u12', ...twice]

test('the scanner reads nothing from a damaged reply but what JSON.parse reads', patience, () =>
  fc.assert(
    fc.asyncProperty(
      soundReplies.chain((text) => editsOf(text, pieces)),
      chunkSizes,
      async (text, sizes) => {
        const { parsed, scanned } = await bothWays(text, sizes)
        if (scanned !== 'invalid') expect(scanned).toEqual(parsed)
      },
    ),
    runs(600),
  ),
)
