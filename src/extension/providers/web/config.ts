import { z } from 'zod'
import { credentialFields, headerName, httpUrl, settingsFields } from '../../config-values.js'

export const webSchema = z.strictObject({
  type: z.literal('web'),
  ...settingsFields,
  url: httpUrl.refine((url) => !/[?#]/.test(url), 'must not have a query or a fragment'),
  ...credentialFields,
  selector: z
    .string('must be text: put quotes around a selector that starts with # or [')
    .min(1, 'must not be empty')
    .optional(),
  actorHeader: headerName.optional(),
})
