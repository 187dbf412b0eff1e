import { expect, test } from 'vitest'
import { judgePasses } from '#built/wfcompile/perform.js'

test.each(['PASS', '\n PASS\n', '**PASS**', '_PASS_', 'PASS: it is right', 'PASS | it is right'])(
  'the answer %j passes a judge',
  (answer) => expect(judgePasses(answer, 'PASS')).toBe(true),
)

test.each(['', 'FAIL, it does not PASS', 'PASSABLE', 'PASS/FAIL: FAIL', 'PASS|FAIL', 'PASS_DENIED'])(
  'the answer %j does not',
  (answer) => expect(judgePasses(answer, 'PASS')).toBe(false),
)
