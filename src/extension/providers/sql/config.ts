import { z } from 'zod'
import { filled, flag, isDatabase, isPostgresUrl, refuse, settingsFields } from '../../config-values.js'
import { selectsByIds } from './placeholders.js'

export const sqlSchema = z
  .strictObject({
    type: z.literal('sql'),
    ...settingsFields,
    database: filled.refine(isDatabase, 'must be a postgres:// URL or the path of a SQLite file'),
    query: filled.refine(selectsByIds, 'must select rows with "in (:ids)"'),
    sameForAll: flag.optional(),
    actorRole: flag.optional(),
    requireLogin: flag.optional(),
    actorSetting: z
      .string()
      .regex(/^[A-Za-z_]\w*(\.[A-Za-z_]\w*)+$/, 'must be a name with a dot, like app.actor')
      .optional(),
  })
  .superRefine((entry, context) => {
    if (!isPostgresUrl(entry.database))
      refuse(context, entry, ['actorRole', 'actorSetting'], 'needs Postgres: on SQLite, use :actor in the query')
    if (!entry.actorRole) refuse(context, entry, ['requireLogin'], 'needs actorRole')
  })
