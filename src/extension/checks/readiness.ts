import { accessSync, constants, statSync } from 'node:fs'
import { delimiter, resolve } from 'node:path'
import { ConfigError } from '../../protocol/errors.js'
import type { Entry } from '../config.js'
import { openOrigin } from '../open.js'
import { asFault, type Origin, type Place } from '../origin.js'
import { recheckWithin } from './direct.js'

const START_TIMEOUT_MS = 10_000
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

function unmetNeeds(entry: Entry, { requires }: Origin, { baseDir }: Place): string[] {
  const command = entry.type === 'mcp' && entry.command && !entry.env?.PATH ? [entry.command] : []
  const [env, bins] = [[requires?.env ?? []].flat(), [requires?.bins ?? [], command].flat()]
  return [
    ...env.filter((name) => !isSet(name)).map((name) => `Set the environment variable ${name}.`),
    ...bins.filter((name) => !isInstalled(name, baseDir)).map((name) => `Install ${name}, or put it on the PATH.`),
  ]
}

async function probe(entry: Entry, origin: Origin, deadlineMs: number): Promise<string[]> {
  const project = entry.projects?.[0] ?? 'default'
  const sources = [{ id: entry.type === 'web' ? '.' : PROBE_ID, content: false }]
  const timeoutMs = entry.type === 'mcp' ? START_TIMEOUT_MS : deadlineMs
  const [reading] = await recheckWithin(origin, { project, actor: 'doctor', run: 'doctor', sources }, timeoutMs)
  return reading?.ok === false && reading.code.startsWith('provider_') ? [`${reading.detail} See its own log.`] : []
}

/** What keeps a provider from being ready, each with its fix. It reads no source's content, and tells no secret. */
export async function problemsOf(entry: Entry, place: Place, deadlineMs: number): Promise<string[]> {
  let origin: Origin | undefined
  try {
    origin = await openOrigin(entry, place)
    const unmet = unmetNeeds(entry, origin, place)
    return unmet.length > 0 ? unmet : await probe(entry, origin, deadlineMs)
  } catch (error) {
    if (error instanceof ConfigError) return [error.message]
    const { message, fix = 'Check that its origin is running and can be reached.' } = asFault(error)
    return [`${message} ${fix}`]
  } finally {
    await origin?.close?.().catch(() => {})
  }
}
