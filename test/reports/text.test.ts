import { expect, test } from 'vitest'
import { visible } from '../../src/reports/text.js'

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
