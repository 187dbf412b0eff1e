/** Scripts that are written without spaces, or whose words take their endings without one. */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`
const RUNS = new RegExp(String.raw`((?:(?=[\p{L}\p{M}])[${UNSPACED}])+)|(?:(?![${UNSPACED}])[\p{L}\p{N}\p{M}])+`, 'gu')
/** Accents, and the vowel points of Hebrew and Arabic. Marks that make another letter, as in Japanese, stay. */
const ACCENTS = /(?=\p{Mn})[\u0300-\u036f\u0591-\u05c7\u064b-\u065f]/gu
const MAX_TERM_LENGTH = 40

const plainLetters: Record<string, string> = { ß: 'ss', æ: 'ae', œ: 'oe', ø: 'o', ł: 'l', đ: 'd', ı: 'i', ς: 'σ' }

const fold = (text: string): string =>
  text
    .normalize('NFKD')
    .toLowerCase()
    .replace(ACCENTS, '')
    .replace(/[ßæœøłđıς]/g, (letter) => plainLetters[letter] ?? letter)
    .normalize('NFC')

/** Words, and for unspaced scripts each pair of characters. Single ones are indexed too, for a query of just one. */
export function termsOf(text: string, use: 'index' | 'query'): string[] {
  const terms: string[] = []
  for (const [run, unspaced] of fold(text).matchAll(RUNS)) {
    if (!unspaced) {
      terms.push(run.slice(0, MAX_TERM_LENGTH))
      continue
    }
    const characters = [...run]
    for (const [index, character] of characters.entries()) {
      if (use === 'index' || characters.length === 1) terms.push(character)
      if (index > 0) terms.push(characters[index - 1] + character)
    }
  }
  return terms
}
