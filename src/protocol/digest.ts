import { hash } from 'node:crypto'
import canonicalize from 'canonicalize'

export const sha256 = (data: string | Uint8Array): string => hash('sha256', data, 'hex')

// The package's types declare a default export, but it is CommonJS and exports the function itself.
const serialize = canonicalize as unknown as (value: object) => string

/** RFC 8785 text. */
export const canonicalJson = (value: object): string => serialize(value)
