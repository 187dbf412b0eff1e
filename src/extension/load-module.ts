// Loads the modules that a configuration names: a provider, an access policy, a source of tokens.
import { existsSync } from 'node:fs'
import { resolve } from 'node:path'
import { pathToFileURL } from 'node:url'
import { ConfigError } from '../protocol/errors.js'
import { errorCode } from './driver.js'

const LOAD_TIMEOUT_MS = 30_000

/** Node's own messages name a file or a package. Any other may quote the module's text, or a secret. */
function whyNotLoaded(error: unknown): string {
  if (!(error instanceof Error)) return 'it threw'
  const isNodes = /^(ERR_)?MODULE_NOT_FOUND$|^ERR_(UNKNOWN_FILE|UNSUPPORTED_DIR|PACKAGE)/.test(String(errorCode(error)))
  return isNodes ? (error.message.split('\n')[0] ?? '') : `it threw ${error.name}`
}

/** TypeScript compiled to CommonJS nests the default export. */
type Exports = { default?: { default?: unknown } }

/** `subject` is what an error calls the path. */
export async function loadModule(file: string, subject: string): Promise<Exports> {
  if (!existsSync(file)) throw new ConfigError(`${subject} names ${file}, which does not exist. Correct the path.`)
  let timer: NodeJS.Timeout | undefined
  return new Promise<Exports>((resolve, reject) => {
    const fail = (why: string) =>
      reject(new ConfigError(`${subject} can't be loaded: ${why}. Run "node ${file}" to see where.`))
    timer = setTimeout(fail, LOAD_TIMEOUT_MS, `it did not finish within ${LOAD_TIMEOUT_MS / 1000} s`)
    import(pathToFileURL(file).href).then(resolve, (error) => fail(whyNotLoaded(error)))
  }).finally(() => clearTimeout(timer))
}

type Exported<Request> = (request: Request, context: { signal: AbortSignal }) => unknown

export async function loadFunction<Request>(
  baseDir: string,
  path: string,
  subject: string,
): Promise<Exported<Request>> {
  const file = resolve(baseDir, path)
  const exported = await loadModule(file, subject)
  const found = [exported.default, exported.default?.default].find((value) => typeof value === 'function')
  if (found) return found as Exported<Request>
  throw new ConfigError(`${subject} exports no function. Add "export default async (request) => …" to ${file}.`)
}
