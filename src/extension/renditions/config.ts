import type { z } from 'zod'
import { refuse } from '../config-values.js'

export interface RenditionSettings {
  extract?: boolean | undefined
  pick?: string[] | undefined
  omit?: string[] | undefined
}

const keysOf = (entry: RenditionSettings) => (['extract', 'pick', 'omit'] as const).filter((key) => entry[key])

export const hasRendition = (entry: RenditionSettings): boolean => keysOf(entry).length > 0

export function checkRendition(
  entry: RenditionSettings & { writable: boolean; selector?: string | undefined },
  context: z.RefinementCtx,
): void {
  const [key, ...others] = keysOf(entry)
  if (!key) return
  refuse(context, entry, others, `can't be used with ${key}`)
  refuse(context, entry, ['writable'], `can't be used with ${key}: a step would write other bytes than it reads`)
  if (key !== 'extract') refuse(context, entry, ['selector'], `can't be used with ${key}: it gives text, not JSON`)
}
