// A program is a chat of a few turns, each with its own engine, hooks and model, and one fault in a source.
import fc from 'fast-check'

export const SOURCES = ['a.md', 'b.md']

const source = fc.constantFrom(...SOURCES)
const sometimes = (...values: string[]) => fc.option(fc.constantFrom(...values), { freq: 2, nil: undefined })

const reading = fc.record({ move: fc.constantFrom('read', 'quote', 'shaped', 'delegate', 'misspell'), source })
const acting = fc.record({ move: fc.constantFrom('send', 'publish', 'watched', 'think', 'encrypt', 'compact'), source })
const round = fc.array(fc.oneof(reading, acting), { minLength: 1, maxLength: 2 })

const turn = fc.record({
  engine: fc.constantFrom('generate', 'stream', 'ui', 'agent', 'streamingAgent'),
  rounds: fc.array(round, { maxLength: 2 }),
  reshape: sometimes('pruneAll', 'pruneOld', 'pruneRead', 'pruneReasoning', 'keepLast', 'dropStale', 'dropStale'),
  hook: sometimes(
    'pickModel',
    'pickTools',
    'summarise',
    'consult',
    'retrieve',
    'retrieveOnce',
    'mergeResults',
    'prune',
  ),
  model: sometimes('v2', 'wrappedLater', 'retrieving', 'vendorRefused', 'vendorAllowed'),
  approves: fc.boolean(),
})

export const programs = fc.record({
  /** The first turn reads, so that there is something to leak. */
  opening: reading,
  turns: fc.array(turn, { minLength: 2, maxLength: 3 }),
  reportNotFound: fc.boolean(),
  fault: fc.record({
    kind: fc.constantFrom('change', 'forbid', 'change', 'none'),
    /** Before the second turn, before the last, or while a model answers. */
    at: fc.constantFrom('second', 'last', 2, 3),
  }),
})

/** Most turns reread, and the others must not profit from that. */
export const rereadingPrograms = fc
  .tuple(programs, turn, fc.array(fc.constantFrom(true, true, false), { minLength: 4, maxLength: 4 }))
  .map(([program, last, rereads]) => ({
    ...program,
    turns: [...program.turns, last].map((each, index) => ({ ...each, rereads: rereads[index] })),
  }))
