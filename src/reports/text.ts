import type { Source } from '../protocol/types.js'

/** Control characters, line separators, and all that is drawn as nothing, but for what scripts and emoji are spelt with. */
export const UNSEEN = /(?!\p{Join_Control}|[\ufe00-\ufe0f])[\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu

/** As in JSON, so a character above U+FFFF takes two escapes. */
export const asEscape = (character: string): string =>
  character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)

/** Users' text for a page or a terminal: what could move the cursor or pass for other text is spelt out. */
export const visible = (text: string): string => text.replace(UNSEEN, asEscape)

/** For a name that must be told from another: white space at either end is spelt out too. */
export const nameText = (name: string): string => visible(name).replace(/^\s+|(?<!\s)\s+$/g, asEscape)

/** A provider's name holds no slash, so the first one ends it. */
export const sourceText = ({ provider, id }: Source): string => `${provider}/${nameText(id)}`

export const numberText = (number: number): string => number.toLocaleString('en')

export const count = (number: number, noun: string): string => `${numberText(number)} ${noun}${number === 1 ? '' : 's'}`

/** Only all is 100%, and only none is 0%. */
export function percentText(part: number, whole: number): string {
  const tenths = Math.round((1000 * part) / whole)
  return `${(Math.min(Math.max(tenths, part > 0 ? 1 : 0), part < whole ? 999 : 1000) / 10).toFixed(1)}%`
}
