// Random agents, as plain data: their middleware, and what the model asks for in each turn of a chat.
import fc from 'fast-check'

export const MIDDLEWARE = [
  'summary',
  'approval',
  'model retry',
  'model fallback',
  'tool retry',
  'tool selector',
  'dynamic prompt',
  'context editing',
  'call limit',
  'judge',
  'reminder',
] as const

const tool = fc.constantFrom('read', 'read', 'send', 'send', 'keep', 'remember', 'recall', 'fail', 'delegate', 'ask')

export const plans = fc.record({
  middleware: fc.shuffledSubarray([...MIDDLEWARE], { maxLength: 4 }),
  /** For each turn, the rounds of tools that are called side by side. */
  turns: fc.array(fc.array(fc.array(tool, { minLength: 1, maxLength: 2 }), { maxLength: 2 }), {
    minLength: 2,
    maxLength: 3,
  }),
  version: fc.constantFrom('v2', 'v1'),
  approvesEachCall: fc.boolean(),
  isStreamed: fc.boolean(),
  isStructured: fc.constantFrom(false, false, true),
  fault: fc.constantFrom('change', 'withdraw'),
  /** Chooses among the moments at which nothing is between its gate and its effect. */
  moment: fc.nat(40),
})

export type Plan = typeof plans extends fc.Arbitrary<infer T> ? T : never
