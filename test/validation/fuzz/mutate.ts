// Sound input with a few faults in it gets much further into a parser than noise does.
import fc from 'fast-check'

/** `text` with up to three cuts, each filled with one of `pieces`, any character, or nothing. */
export const editsOf = (text: string, pieces: string[]) =>
  fc
    .array(
      fc.tuple(
        fc.noBias(fc.nat(text.length)),
        fc.constantFrom(0, 0, 1, 1, 2, 9),
        fc.oneof(
          fc.constantFrom('', ...pieces),
          fc.constantFrom(...pieces),
          fc.string({ unit: 'binary', maxLength: 1 }),
        ),
      ),
      { minLength: 1, maxLength: 3 },
    )
    .map((edits) => edits.reduce((now, [at, cut, piece]) => now.slice(0, at) + piece + now.slice(at + cut), text))

export const awkwardTexts = [
  ...['', ' ', '\0', 'a\0b', '\ud800', '\udc00x', '😀', '\ufeff', '\uffff', '\n', '\\', '\\u0000', '%', "'", '"'],
  ...['__proto__', 'constructor', 'toJSON', '..', 'all', '-1', '1e400', 'x'.repeat(1024), '€'.repeat(342)],
  ...['0000-01-01T00:00:00Z', '9999-12-31T23:59:60+23:59', 'f'.repeat(64)],
]

const awkwardNumbers = [0, -1, 1, 0.5, 2 ** 31, 2 ** 32, 2 ** 53 - 1, 2 ** 53, 1e308]

const awkward = fc.oneof(
  { weight: 4, arbitrary: fc.constantFrom(...awkwardTexts) },
  { weight: 2, arbitrary: fc.constantFrom(...awkwardNumbers) },
  { weight: 2, arbitrary: fc.constantFrom(undefined, null, true, [], {}, [null], [[]]) },
  { weight: 1, arbitrary: fc.jsonValue({ maxDepth: 2 }) },
)

const pathsOf = (value: any): string[][] =>
  value && typeof value === 'object'
    ? [[], ...Object.keys(value).flatMap((key) => pathsOf(value[key]).map((path) => [key, ...path]))]
    : [[]]

function changed(value: any, [key, ...rest]: string[], change: (old: any) => unknown) {
  if (key === undefined) return change(value)
  const inner = changed(value[key], rest, change)
  return Array.isArray(value) ? value.with(Number(key), inner) : { ...value, [key]: inner }
}

/** Replaces one part of a JSON value, or adds an entry to it. */
export const mutations = fc.noBias(
  fc.tuple(fc.nat(), awkward, fc.option(fc.constantFrom(...awkwardTexts), { freq: 2 })),
)

export function mutated(value: any, [which, other, key]: [number, unknown, string | null]) {
  const paths = pathsOf(value)
  return changed(value, paths[which % paths.length], (old) => {
    if (key === null || !old || typeof old !== 'object') return other
    return Array.isArray(old) ? [...old, old[0]] : { ...old, [key]: other }
  })
}
