// The options that make a model read what its vendor has kept from earlier calls.
import { isRecord } from './values.js'

/** OpenAI, xAI, Google and Anthropic use the first four. Agent services use the others. */
const VENDOR_STATE = /^(previous\w*id|conversation(id)?|cachedcontent|container(id)?|threadid|sessionid|resume)$/
/** The keys under which options are nested. Messages and schemas, which may hold any key, are not searched. */
const NESTED = /^(tools|args|environment|extrabody)$/

export function vendorStateIn(options: unknown): string[] {
  if (Array.isArray(options)) return options.flatMap(vendorStateIn)
  if (!isRecord(options)) return []
  return Object.entries(options).flatMap(([name, value]) => {
    const key = name.toLowerCase().replaceAll('_', '')
    if (key === 'provideroptions') return vendorStateIn(Object.values(value ?? {}))
    if (NESTED.test(key)) return vendorStateIn(value)
    // A container with no id is a new one.
    return VENDOR_STATE.test(key) && (isRecord(value) ? value.id : value) ? [name] : []
  })
}
