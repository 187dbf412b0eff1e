import { expect, test } from 'vitest'
import { percentText, visible } from '../../src/reports/text.js'

test.each(['\x1b', '\n', '\u2028', '\u202e', '\u061c', '\u200b', '\ufeff', '\u00ad', '\u2060', '\u3164', '\u{e0041}'])(
  'unseen character %# is spelt out, as JSON reads it',
  (character) => {
    const shown = visible(`a${character}b`)
    expect(shown).toMatch(/^a(\\u[\da-f]{4})+b$/)
    expect(JSON.parse(`"${shown}"`)).toBe(`a${character}b`)
  },
)

test('scripts and emoji keep their joiners and selectors', () => {
  for (const text of ['می\u200cروم', '👩\u200d💻', '❤\ufe0f', '返金 é']) expect(visible(text)).toBe(text)
})

test('only all is 100%, and only none is 0%', () => {
  const shares = [0, 1, 5000, 9999, 10_000].map((part) => percentText(part, 10_000))
  expect(shares).toEqual(['0.0%', '0.1%', '50.0%', '99.9%', '100.0%'])
})
