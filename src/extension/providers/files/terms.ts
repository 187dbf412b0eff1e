/** Scripts that are written without spaces, or whose words take their endings without one. */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{sc=Hangul}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}`
const UNSPACED_RUNS = new RegExp(`[${UNSPACED}]+`, 'gu')
const SEPARATORS = /[^\p{L}\p{N}\p{M} ]+/gu
/** Accents, and the vowel points of Hebrew and Arabic. Marks that make another letter, as in Japanese, stay. */
const ACCENTS = /[\u0300-\u036f\u0591-\u05c7\u064b-\u065f](?<=\p{Mn})/gu
const MAX_GOAL_LENGTH = 8192
const MAX_TERMS = 128

const plainLetters: Record<string, string> = { ß: 'ss', æ: 'ae', œ: 'oe', ø: 'o', ł: 'l', đ: 'd', ı: 'i', ς: 'σ' }

/** Only letters, digits and spaces, without case or accents, and with a space on each side of every word. */
export function fold(text: string): string {
  const words = text
    .normalize('NFKD')
    .toLowerCase()
    .replace(ACCENTS, '')
    .replace(/[ßæœøłđıς]/g, (letter) => plainLetters[letter] ?? letter)
    .normalize('NFC')
    .replace(SEPARATORS, ' ')
    .replace(UNSPACED_RUNS, ' $& ')
  return ` ${words} `
}

/** What to look for in folded text. */
export interface Term {
  whole: string
  /** The start of a word stands in for stemming, which would need to know the language. */
  stem?: string
}

function termsOfWord(word: string): Term[] {
  const letters = [...word]
  if (word.search(UNSPACED_RUNS) === 0)
    return letters.length === 1
      ? [{ whole: word }]
      : letters.slice(1).map((next, at) => ({ whole: letters[at] + next }))
  const whole = ` ${word} `
  if (letters.length < 4) return [{ whole }]
  const endingLength = letters.length < 6 || /\d/.test(word) ? 0 : letters.length < 8 ? 1 : 2
  return [{ whole, stem: ` ${letters.slice(0, letters.length - endingLength).join('')}` }]
}

/** Words, and for unspaced scripts each pair of characters. */
export function termsOf(goal: string): Term[] {
  const words = fold(goal.slice(0, MAX_GOAL_LENGTH)).split(' ').filter(Boolean)
  return [...new Map(words.flatMap(termsOfWord).map((term) => [term.whole, term])).values()].slice(0, MAX_TERMS)
}
