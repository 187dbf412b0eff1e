import { accessSync, constants, statSync } from 'node:fs'
import { delimiter, resolve } from 'node:path'
import { ConfigError } from '../../protocol/errors.js'
import type { Entry } from '../config.js'
import { asProviderError, closeDriver, type Place, type ProviderDriver } from '../driver.js'
import { openDriver } from '../open.js'
import { recheckWithin, startTimeoutMs } from './direct.js'

/** It fits a column of any common type, and is unlikely to name a source. */
const PROBE_ID = '0'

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

interface Probe {
  actor: string
  deadlineMs: number
}

async function probe(entry: Entry, driver: ProviderDriver, { actor, deadlineMs }: Probe): Promise<string[]> {
  const sources = [{ id: entry.type === 'web' ? '.' : PROBE_ID, content: false }]
  const request = { project: entry.projects?.[0] ?? 'default', actor, run: 'doctor', sources }
  await recheckWithin(driver, request, startTimeoutMs(entry))
  const [reading] = await recheckWithin(driver, request, deadlineMs)
  // An MCP server that answers with an error is running: it may just take the id for no URI of its own.
  const isDown = reading?.ok === false && reading.code.startsWith('provider_') && entry.type !== 'mcp'
  return isDown ? [`${reading.detail} See its own log.`] : []
}

export interface Readiness {
  /** What keeps the provider from being ready, each with its fix. */
  problems: string[]
  warnings: string[]
}

/** It reads no source's content, and tells no secret. */
export async function readinessOf(entry: Entry, place: Place, options: Probe): Promise<Readiness> {
  let driver: ProviderDriver | undefined
  try {
    driver = await openDriver(entry, place)
    const unmet = unmetNeeds(entry, driver, place)
    const problems = unmet.length > 0 ? unmet : await probe(entry, driver, options)
    const signal = AbortSignal.timeout(startTimeoutMs(entry))
    return { problems, warnings: (problems.length === 0 && (await driver.warnings?.(signal))) || [] }
  } catch (error) {
    if (error instanceof ConfigError) return { problems: [error.message], warnings: [] }
    const { message, fix = 'Check that its origin is running and can be reached.' } = asProviderError(error)
    return { problems: [`${message} ${fix}`], warnings: [] }
  } finally {
    if (driver) await closeDriver(driver)
  }
}
