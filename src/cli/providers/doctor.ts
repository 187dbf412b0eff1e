import { accessSync, constants, existsSync, statSync } from 'node:fs'
import { dirname } from 'node:path'
import { readinessOf } from '../../extension/checks/readiness.js'
import type { Rights } from '../../extension/checks/rights.js'
import { databaseOf } from '../../gateway/open.js'
import { ConfigError } from '../../protocol/errors.js'
import { dialectOf } from '../../store/database.js'
import { openStore, StoreNotSetUp } from '../../store/open.js'
import { type Config, loadConfig } from '../config.js'
import { Exit, exitCodes } from '../exit.js'
import { paint } from '../explain/terminal.js'

interface Options {
  actor: string
  config?: string
  json?: boolean
}

interface Diagnosis {
  name: string
  ready: boolean
  /** What is wrong and how to fix it, or what a ready part is. */
  detail: string
  rights?: Rights | undefined
  warnings?: string[]
}

/** SQLite writes beside its file, and `serve` makes the folders that are missing. */
function unwritablePart(file: string): string | undefined {
  let folder = dirname(file)
  while (!existsSync(folder) && folder !== dirname(folder)) folder = dirname(folder)
  if (!statSync(folder).isDirectory()) return folder
  return [folder, file].filter(existsSync).find((path) => {
    try {
      accessSync(path, constants.W_OK)
      return false
    } catch {
      return true
    }
  })
}

/** It creates and upgrades nothing. */
async function examineStore(config: Config): Promise<Omit<Diagnosis, 'name'>> {
  const location = databaseOf(config)
  if (dialectOf(location) === 'sqlite') {
    const closed = unwritablePart(location)
    if (closed) return { ready: false, detail: `Can't write in ${closed}. Allow it, or correct the key "database".` }
    if (!existsSync(location)) return { ready: true, detail: `serve will create ${location}` }
  }
  try {
    await (await openStore(location, { asItIs: true })).close()
    return { ready: true, detail: dialectOf(location) }
  } catch (error) {
    const { message, cause } = error as Error
    if (cause instanceof StoreNotSetUp) return { ready: true, detail: 'serve will set it up' }
    return { ready: false, detail: `${message} Check the key "database", and that the database is running.` }
  }
}

function examine(config: Config, actor: string): Promise<Diagnosis[]> {
  const { providers, baseDir, deadlineMs } = config
  return Promise.all([
    { name: 'configuration', ready: true, detail: config.file },
    examineStore(config).then((finding) => ({ name: 'store', ...finding })),
    ...Object.entries(providers).map(async ([name, entry]) => {
      const { problems, warnings, rights } = await readinessOf(entry, { name, baseDir }, { actor, deadlineMs })
      const finding = {
        name: `providers.${name}`,
        ready: problems.length === 0,
        detail: problems.join(' ') || entry.type,
        rights,
      }
      return warnings.length > 0 ? { ...finding, warnings } : finding
    }),
  ])
}

function print(findings: Diagnosis[], { json }: Options): void {
  if (json) return void console.log(JSON.stringify({ ready: findings.every(({ ready }) => ready), findings }))
  const width = Math.max(...findings.map(({ name }) => name.length))
  for (const { name, ready, detail, rights, warnings = [] } of findings) {
    console.log(`${ready ? paint('green', 'ready    ') : paint('red', 'not ready')}  ${name.padEnd(width)}  ${detail}`)
    if (rights) console.log(`rights     ${name.padEnd(width)}  ${rights.detail}`)
    for (const warning of warnings) console.log(`${paint('yellow', 'warning  ')}  ${name.padEnd(width)}  ${warning}`)
  }
}

export async function doctor(options: Options): Promise<void> {
  let config: Config
  try {
    config = loadConfig(options.config)
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error
    print([{ name: 'configuration', ready: false, detail: error.message }], options)
    throw new Exit(exitCodes.usage, '')
  }
  const findings = await examine(config, options.actor)
  print(findings, options)
  if (findings.some(({ ready }) => !ready)) throw new Exit(exitCodes.failed, '')
}
