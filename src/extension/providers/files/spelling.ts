// A source has one spelling, so that no other gets past a glob or a revocation. These refusals say what is wrong with
// an id. `access` replaces them for an actor who has no right to that id.
import { missingButAllowed, outcomes } from '../../driver.js'
import type { Failure } from '../../reader.js'

export const throughLink: Failure = {
  ...outcomes.forbidden,
  detail: 'This path holds a symbolic link, and links are not followed. Use the real path, or move the root to it.',
}

export const misspelt: Failure = {
  ...outcomes.forbidden,
  detail: 'This id is not spelt as the path is stored: its case, Unicode form (NFC or NFD) or separator differs.',
}

export const inOtherForm: Failure = {
  ...missingButAllowed,
  detail:
    'No file has this id, but one has it in another Unicode form (NFC or NFD). Use that form, or rename the file.',
}

export const mayHaveOtherForm = (name: string): boolean => /\P{ASCII}/u.test(name)

/** Each name that may have another Unicode form, by its form in NFC. */
export const byNormalForm = (names: Iterable<string>): Map<string, string> =>
  new Map([...names].filter(mayHaveOtherForm).map((name) => [name.normalize(), name]))
