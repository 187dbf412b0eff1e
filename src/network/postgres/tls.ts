// libpq's TLS parameters. The driver's own reading of them defaults to plain text, and knows few of the variables.
import { existsSync, readFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import type { ConnectionOptions } from 'node:tls'
import { ConfigError } from '../../protocol/errors.js'

export const TLS_PARAMETERS = ['ssl', 'sslmode', 'sslrootcert', 'sslcrl', 'sslcert', 'sslkey', 'sslpassword']

const MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full']
/** The driver's own spellings. */
const ALIASES = new Map([
  ['true', 'verify-full'],
  ['false', 'disable'],
])
const DEFAULT_FILES = {
  sslrootcert: 'root.crt',
  sslcrl: 'root.crl',
  sslcert: 'postgresql.crt',
  sslkey: 'postgresql.key',
}

export interface Tls {
  /** The driver's option. */
  ssl: false | 'prefer' | ConnectionOptions
  /** Whether plain text will do where the server refuses TLS. */
  isOptional: boolean
}

export const PLAIN_TEXT: Tls = { ssl: false, isOptional: false }

const settingOf = (parameters: URLSearchParams, name: string) =>
  parameters.get(name) || process.env[`PG${name.toUpperCase()}`]

function fileOf(parameters: URLSearchParams, name: keyof typeof DEFAULT_FILES): Buffer | undefined {
  const named = settingOf(parameters, name)
  const path = named || join(homedir(), '.postgresql', DEFAULT_FILES[name])
  if (!named && !existsSync(path)) return undefined
  try {
    return readFileSync(path)
  } catch (error) {
    throw new ConfigError(`The ${name} file ${path} can't be read (${(error as NodeJS.ErrnoException).code}).`)
  }
}

function modeOf(parameters: URLSearchParams): string {
  const given = parameters.get('sslmode') || parameters.get('ssl') || process.env.PGSSLMODE || process.env.PGSSL
  const namesFile = ['sslrootcert', 'sslcert', 'sslkey'].some((name) => parameters.get(name))
  const mode = given ? (ALIASES.get(given) ?? given) : namesFile ? 'require' : 'prefer'
  if (!MODES.includes(mode)) throw new ConfigError(`sslmode (or PGSSLMODE) must be one of ${MODES.join(', ')}.`)
  if (mode === 'disable' && parameters.get('sslrootcert') !== 'system') return mode
  // Anybody can get a certificate from a public authority, so only its host name proves something.
  return settingOf(parameters, 'sslrootcert') === 'system' ? 'verify-full' : mode
}

export function tlsOf(parameters: URLSearchParams): Tls {
  const mode = modeOf(parameters)
  if (mode === 'disable') return PLAIN_TEXT
  const isOptional = mode === 'allow' || mode === 'prefer'
  // Where plain text will do, a root that was meant for another server must not stop the connection.
  const usesRoot = settingOf(parameters, 'sslrootcert') !== 'system' && (!isOptional || parameters.get('sslrootcert'))
  const ca = usesRoot ? fileOf(parameters, 'sslrootcert') : undefined
  const cert = fileOf(parameters, 'sslcert')
  if (isOptional && !ca && !cert) return { ssl: 'prefer', isOptional }
  const ssl: ConnectionOptions = {
    ca,
    crl: ca && fileOf(parameters, 'sslcrl'),
    cert,
    key: cert && fileOf(parameters, 'sslkey'),
    passphrase: parameters.get('sslpassword') ?? undefined,
    rejectUnauthorized: ca !== undefined || mode.startsWith('verify'),
    ...(ca && mode !== 'verify-full' && { checkServerIdentity: () => undefined }),
  }
  return { ssl, isOptional }
}
