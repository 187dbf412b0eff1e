const ROMAN = { m: 1000, cm: 900, d: 500, cd: 400, c: 100, xc: 90, l: 50, xl: 40, x: 10, ix: 9, v: 5, iv: 4, i: 1 }

function roman(number: number): string {
  let [text, rest] = ['', number]
  for (const [letters, value] of Object.entries(ROMAN)) for (; rest >= value; rest -= value) text += letters
  return text
}

/** After z comes aa, and then bb. */
const letters = (number: number): string => String.fromCharCode(97 + ((number - 1) % 26)).repeat(Math.ceil(number / 26))

/** A list item's number in the style `a`, `A`, `i` or `I`. In any other it is written in digits. */
export function numeral(number: number, style: string | undefined): string {
  const write = style?.toLowerCase() === 'a' ? letters : style?.toLowerCase() === 'i' ? roman : undefined
  if (!write || !(number >= 1 && number < 4000)) return String(number)
  return style === 'A' || style === 'I' ? write(number).toUpperCase() : write(number)
}

const MAX_LEVEL = 9

export const levelOf = (text: string | number | undefined): number =>
  Math.max(0, Math.min(MAX_LEVEL, Math.trunc(Number(text)) || 0))

export const listPrefix = (level: number, label: string): string => '  '.repeat(level) + (label && `${label} `)
