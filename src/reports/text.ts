import type { Source } from '../protocol/types.js'

/** Control characters, line separators, and all that is drawn as nothing, but for what scripts and emoji are spelt with. */
export const UNSEEN = /(?!\p{Join_Control}|[\ufe00-\ufe0f])[\p{Cc}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu

/** As in JSON, so a character above U+FFFF takes two escapes. */
export const asEscape = (character: string): string =>
  character.replace(/./gs, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, '0')}`)

/** Users' text for a page or a terminal: what could move the cursor or pass for other text is spelt out. */
export const visible = (text: string): string => text.replace(UNSEEN, asEscape)

/** A provider's name holds no slash, so the first one ends it. */
export const sourceText = ({ provider, id }: Source): string => `${provider}/${visible(id)}`

export const numberText = (number: number): string => number.toLocaleString('en')

export const count = (number: number, noun: string): string => `${numberText(number)} ${noun}${number === 1 ? '' : 's'}`
