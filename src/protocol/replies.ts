import { z } from 'zod'
import * as shapes from './shapes.js'
import { idSchema } from './values.js'

const next = z.string().nullable()
const items = z.array(shapes.itemSchema)
const reasons = z.array(shapes.reasonSchema)
const decision = shapes.decisionSchema

export const replies = {
  project: z.object({ project: shapes.projectSchema }),
  run: z.object({ run: shapes.runSchema }),
  runs: z.object({ runs: z.array(shapes.runSchema), next }),
  resolve: z.object({ items, references: z.array(shapes.sourceSchema), rejected: reasons }),
  startedStep: z.object({ step: shapes.stepSchema, decision }),
  step: z.object({ step: shapes.stepSchema }),
  steps: z.object({ steps: z.array(shapes.stepSchema), next }),
  read: z.object({ items, rejected: reasons }),
  startedAttempt: z.object({ attempt: shapes.attemptSchema, decision }),
  attempt: z.object({ attempt: shapes.attemptSchema }),
  evidence: z.object({ item: shapes.itemSchema }),
  write: z.object({ write: shapes.writeSchema }),
  mutation: z.object({ mutation: shapes.mutationSchema }),
  endedMutation: z.object({ changed: z.array(shapes.sourceSchema), deleted: z.array(shapes.sourceSchema) }),
  decision: z.object({ decision }),
  decisions: z.object({ decisions: z.array(decision), next }),
  filter: z.object({
    decision,
    results: z.array(
      z.object({ fresh: z.boolean(), reasons, verdict: shapes.verdictSchema, notices: reasons.optional() }),
    ),
  }),
  discard: z.object({ discarded: z.array(idSchema) }),
  revocation: z.object({ revocation: shapes.revocationSchema }),
  revocations: z.object({ revocations: z.array(shapes.revocationSchema), next }),
  erase: z.object({
    erasedRuns: z.int(),
    wouldErase: z.object({ runs: z.int(), otherOutputs: z.int(), otherRuns: z.int(), otherActors: z.int() }).optional(),
  }),
  newKey: z.object({ id: idSchema, key: z.string() }),
  keys: z.object({ keys: z.array(shapes.keySchema), next }),
  problem: z
    .object({
      title: z.string(),
      status: z.int(),
      code: z.string(),
      detail: z.string(),
      retryable: z.boolean().optional(),
      decision: decision.optional(),
    })
    .meta({ id: 'Problem' }),
}
