import type { Source } from '../../protocol/shapes.js'

/** Control characters, line separators, and the marks that hide or reorder text. */
export const UNSEEN = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}\u200b\ufeff]/gu

export const asEscape = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`

/** Users' text for a page or a terminal: what could move the cursor or pass for other text is spelt out. */
export const visible = (text: string): string => text.replace(UNSEEN, asEscape)

/** A provider's name holds no slash, so the first one ends it. */
export const sourceText = ({ provider, id }: Source): string => `${provider}/${visible(id)}`

export const numberText = (number: number): string => number.toLocaleString('en')

export const count = (number: number, noun: string): string => `${numberText(number)} ${noun}${number === 1 ? '' : 's'}`
