import { z } from 'zod'
import { filled, settingsFields } from '../../config-values.js'

export const gitSchema = z.strictObject({
  type: z.literal('git'),
  ...settingsFields,
  repo: filled,
  ref: z
    .string('must be text: put quotes around it')
    .regex(/^(?!-)(?!.*(\.\.|@\{))[^\s\p{Cc}~^:?*[\\]+$/u, 'must be the name of a branch or tag')
    .default('HEAD'),
})
