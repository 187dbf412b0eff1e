import { accessSync, constants, statSync } from 'node:fs'
import { delimiter, resolve } from 'node:path'
import { ConfigError } from '../../protocol/errors.js'
import type { Entry } from '../config.js'
import { asProviderError, closeDriver, type Place, type ProviderDriver } from '../driver.js'
import { openDriver } from '../open.js'
import type { Asker } from '../reader.js'
import { PROBE_ID, recheckWithin, startTimeoutMs } from './direct.js'
import { type Rights, rightsOf, tryAccess, tryCredentials } from './rights.js'

/** `process.env.constructor` is a function, as on any object. */
const isSet = (name: string): boolean => Object.hasOwn(process.env, name) && process.env[name] !== ''

function isProgram(file: string): boolean {
  try {
    accessSync(file, constants.X_OK)
    return statSync(file).isFile()
  } catch {
    return false
  }
}

function isInstalled(name: string, baseDir: string): boolean {
  const folders = /[/\\]/.test(name) ? [baseDir] : (process.env.PATH ?? '').split(delimiter).filter(Boolean)
  const endings = process.platform === 'win32' ? ['', ...(process.env.PATHEXT ?? '.EXE').split(';')] : ['']
  return folders.some((folder) => endings.some((ending) => isProgram(resolve(folder, name + ending))))
}

function unmetNeeds(entry: Entry, { requires }: ProviderDriver, { baseDir }: Place): string[] {
  const command = entry.type === 'mcp' && entry.command && !entry.env?.PATH ? [entry.command] : []
  const [env, bins] = [[requires?.env ?? []].flat(), [requires?.bins ?? [], command].flat()]
  return [
    ...env.filter((name) => !isSet(name)).map((name) => `Set the environment variable ${name}.`),
    ...bins.filter((name) => !isInstalled(name, baseDir)).map((name) => `Install ${name}, or put it on the PATH.`),
  ]
}

async function probe(entry: Entry, driver: ProviderDriver, asker: Asker, deadlineMs: number): Promise<string[]> {
  const request = { ...asker, sources: [{ id: entry.type === 'web' ? '.' : PROBE_ID, content: false }] }
  await recheckWithin(driver, request, startTimeoutMs(entry))
  const [reading] = await recheckWithin(driver, request, deadlineMs)
  if (!reading || reading.ok) return []
  if (reading.code === 'credentials_required') return [`${reading.detail} Check the "credentials" module.`]
  // An MCP server that answers with an error is running: it may just take the id for no URI of its own.
  return reading.code.startsWith('provider_') && entry.type !== 'mcp' ? [`${reading.detail} See its own log.`] : []
}

export interface Readiness {
  /** What keeps the provider from being ready, each with its fix. */
  problems: string[]
  warnings: string[]
  /** Only of a provider that is ready. */
  rights?: Rights
}

function problemOf(error: unknown): string {
  if (error instanceof ConfigError) return error.message
  const { message, fix = 'Check that its origin is running and can be reached.' } = asProviderError(error)
  return `${message} ${fix}`
}

/** It reads no source's content, and tells no secret. */
export async function readinessOf(
  entry: Entry,
  place: Place,
  { actor, deadlineMs }: { actor: string; deadlineMs: number },
): Promise<Readiness> {
  const asker = { project: entry.projects?.[0] ?? 'default', actor, run: 'doctor' }
  let driver: ProviderDriver | undefined
  try {
    const access = await tryAccess(entry, place, asker, deadlineMs)
    const credentials = await tryCredentials(entry, place, asker, deadlineMs)
    // Without `access`, whose refusal of the made-up id would hide an origin that is down.
    driver = await openDriver({ ...entry, access: undefined }, place)
    const problems = unmetNeeds(entry, driver, place)
    const hasToken = credentials?.hasToken ?? true
    if (problems.length === 0 && hasToken) problems.push(...(await probe(entry, driver, asker, deadlineMs)))
    if (problems.length > 0) return { problems, warnings: [] }
    const ownWarnings = (await driver.warnings?.(AbortSignal.timeout(startTimeoutMs(entry)))) ?? []
    const warnings = [...(access?.warnings ?? []), ...(credentials?.warnings ?? []), ...ownWarnings]
    return { problems, warnings, rights: rightsOf(entry, [access, credentials]) }
  } catch (error) {
    return { problems: [problemOf(error)], warnings: [] }
  } finally {
    if (driver) await closeDriver(driver)
  }
}
