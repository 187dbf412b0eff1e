// Where a bucket is, and who signs for it. Nothing here reads a file or asks a metadata service.
import { isIP } from 'node:net'
import aws4 from 'aws4'
import type { z } from 'zod'
import { withoutBrackets } from '../../../network/proxy/settings.js'
import { ConfigError } from '../../../protocol/errors.js'
import type { EntryOf } from '../../config.js'
import { endpointSchema, regionSchema } from './config.js'

type Entry = EntryOf<'s3'>

export interface Bucket {
  origin: URL
  hasCredentials: boolean
  /** The request's path for the key below the prefix. It never passes through `URL`, which would normalise it. */
  pathOf(id: string): string
  /** The headers that authorise a GET. Without credentials there are none. */
  sign(path: string): Record<string, string>
}

const variable = (name: string): string | undefined => process.env[name]?.trim() || undefined

/** The first of the variables that is set. */
function fromEnvironment(names: string[], schema: z.ZodType<string>): string | undefined {
  const name = names.find(variable)
  if (!name) return undefined
  const { data, error } = schema.safeParse(variable(name))
  if (error) throw new ConfigError(`${name} ${error.issues[0]?.message}.`)
  return data
}

/** All from one place: a key from the configuration must not be sent with the environment's session. */
function credentialsOf(entry: Entry): aws4.Credentials | undefined {
  const [accessKeyId, secretAccessKey, sessionToken] = entry.accessKeyId
    ? [entry.accessKeyId, entry.secretAccessKey, entry.sessionToken]
    : ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN'].map(variable)
  if (accessKeyId && secretAccessKey) return { accessKeyId, secretAccessKey, ...(sessionToken && { sessionToken }) }
  if (accessKeyId || secretAccessKey) throw new ConfigError('Set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.')
  return undefined
}

const awsEndpoint = (region: string) => `https://s3.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`

/** A name with a dot would not match the wildcard in S3's certificate. */
const isHostLabel = (bucket: string): boolean => /^[a-z0-9][a-z0-9-]{1,61}[a-z0-9]$/.test(bucket)

/** As Signature Version 4 encodes it: all but `A-Za-z0-9-._~` and `/`. S3 reads a bare `+` as a space. */
const encodeKey = (key: string): string =>
  encodeURIComponent(key)
    .replace(/[!'()*]/g, (sign) => `%${sign.charCodeAt(0).toString(16).toUpperCase()}`)
    .replaceAll('%2F', '/')

export function bucketOf(entry: Entry, name: string): Bucket {
  const region = entry.region ?? fromEnvironment(['AWS_REGION', 'AWS_DEFAULT_REGION'], regionSchema) ?? 'us-east-1'
  const endpoint = entry.endpoint ?? fromEnvironment(['AWS_ENDPOINT_URL_S3', 'AWS_ENDPOINT_URL'], endpointSchema)
  const credentials = credentialsOf(entry)
  const { bucket, prefix, pathStyle = endpoint !== undefined || !isHostLabel(bucket) } = entry

  const origin = new URL(endpoint ?? awsEndpoint(region))
  if (!pathStyle) {
    const host = `${bucket}.${origin.hostname}`
    if (!isIP(withoutBrackets(origin.hostname))) origin.hostname = host
    // Otherwise the key's first folder would be taken for the bucket, or the name for another bucket's.
    if (origin.hostname !== host)
      throw new ConfigError(`providers.${name}.pathStyle must be true: the bucket and endpoint make no host name.`)
  }
  const base = `/${pathStyle ? `${bucket}/` : ''}${prefix ? encodeKey(prefix.replace(/\/?$/, '/')) : ''}`

  return {
    origin,
    hasCredentials: credentials !== undefined,
    pathOf: (id) => base + encodeKey(id),
    sign(path) {
      if (!credentials) return {}
      return aws4.sign({ service: 's3', region, host: origin.host, path }, credentials).headers as Record<
        string,
        string
      >
    },
  }
}
