// A provider's configuration as plain types, for `createGateway` and `checkProvider`. A test holds them equal to the schemas.
// Numbers and flags may be text, as a value from the environment is.
import type { Match } from '../protocol/types.js'
import type { Provider } from './provider.js'

type Word = string | number | boolean

type Credentials = { token?: string | undefined; headers?: Record<string, Word> | undefined }

type AuthzenAccess = {
  type: 'authzen'
  url: string
  action?: string | undefined
  subjectType?: string | undefined
  resourceType?: string | undefined
  token?: string | undefined
  headers?: Record<string, Word> | undefined
  batchSize?: number | string | undefined
}

/** The keys that every provider takes. */
export type ProviderSettings = {
  /** The projects that may use it. Default: all. */
  projects?: string[] | undefined
  /** The most sources in one request. Default: 1,000. */
  batchSize?: number | string | undefined
  /** Who may read what, besides what the provider says: the path of an access file, a policy server or a module. */
  access?: string | AuthzenAccess | { type: 'module'; path: string } | undefined
  /** The most reads in flight at once. Default: no bound of its own. */
  maxConcurrent?: number | string | undefined
  /** Default: `exact`. */
  match?: Match | undefined
  /** Whether a step may announce its own edits. */
  writable?: boolean | string | undefined
  /** Whether a PDF, Office or HTML document becomes its text. */
  extract?: boolean | string | undefined
  /** JSON Pointers to the only parts of a JSON source that are read. */
  pick?: string[] | undefined
  /** JSON Pointers to the parts of a JSON source that are left out. */
  omit?: string[] | undefined
}

/** The path of a module that gives each actor's own token, in place of `token`. */
type ActorCredentials = Credentials & { credentials?: string | undefined }

/** Whether all who may read a source get the same text, although the origin is told who asks. */
type SameForAll = { sameForAll?: boolean | string | undefined }

type FilesEntry = { type: 'files'; root: string }

type GitEntry = { type: 'git'; repo: string; ref?: string | undefined }

type SqlEntry = SameForAll & {
  type: 'sql'
  database: string
  query: string
  actorRole?: boolean | string | undefined
  requireLogin?: boolean | string | undefined
  actorSetting?: string | undefined
}

type WebEntry = ActorCredentials &
  SameForAll & {
    type: 'web'
    url: string
    redirectHosts?: string[] | undefined
    selector?: string | undefined
    readWhole?: string[] | undefined
    actorHeader?: string | undefined
    maxAgeSeconds?: number | string | undefined
    refusalTexts?: string[] | undefined
  }

type S3Entry = {
  type: 's3'
  bucket: string
  prefix?: string | undefined
  endpoint?: string | undefined
  region?: string | undefined
  pathStyle?: boolean | string | undefined
  accessKeyId?: string | undefined
  secretAccessKey?: string | undefined
  sessionToken?: string | undefined
}

type McpEntry = ActorCredentials &
  SameForAll & {
    type: 'mcp'
    command?: string | undefined
    args?: Word[] | undefined
    env?: Record<string, Word> | undefined
    url?: string | undefined
    tool?: string | undefined
    argument?: string | undefined
    prefix?: string | undefined
    forbiddenPattern?: string | undefined
    missingPattern?: string | undefined
  }

type HttpEntry = ActorCredentials & { type: 'http'; url: string }

type ModuleEntry = { type: 'module'; path: string }

export type ConfiguredEntry = ProviderSettings &
  (FilesEntry | GitEntry | SqlEntry | WebEntry | S3Entry | McpEntry | HttpEntry | ModuleEntry)

/** A provider as it is configured, or a `defineProvider` value, with settings as `{ ...provider, writable: true }`. */
export type ProviderEntry = ConfiguredEntry | (Provider & ProviderSettings)
