// Seeded and quick by default. VALIDATION=long multiplies the runs, and VALIDATION_SEED picks other cases.
const isLong = process.env.VALIDATION === 'long'

const seed = Number(process.env.VALIDATION_SEED ?? 20_250_101)
if (!Number.isSafeInteger(seed)) throw new Error('VALIDATION_SEED must be a whole number.')

/** Options for `fc.assert`, given the number of runs in the quick mode. */
export const runs = (quick: number) => ({ seed, numRuns: isLong ? quick * 25 : quick })

/** Options for a test that calls `runs`. */
export const patience = { timeout: isLong ? 3_600_000 : 300_000 }
