import { z } from 'zod'
import { filled, settingsFields } from '../../config-values.js'

export const filesSchema = z.strictObject({
  type: z.literal('files'),
  ...settingsFields,
  root: filled,
})
