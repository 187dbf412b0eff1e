import { existsSync, readFileSync } from 'node:fs'
import { dirname, resolve } from 'node:path'
import { z } from 'zod'
import { type Settings, settingsSchema } from '../gateway/settings.js'
import { ConfigError } from '../protocol/errors.js'
import { firstMistake, type Mistake, pathText } from '../protocol/issues.js'
import { type Position, parseYamlFile, UserFileError, type YamlFile } from '../userfile/yaml.js'

const DEFAULT_FILES = ['source-recheck.yaml', 'source-recheck.yml', 'source-recheck.json']

const LISTEN_FORM = 'must be HOST:PORT, like 127.0.0.1:8787, or a port'

const listenSchema = z.union([z.string(), z.number()], LISTEN_FORM).transform((value, context) => {
  const [, bracketed, plain, port] = /^(?:\[([\da-f:.]+)\]:|([\w.-]*):)?(\d{1,5})$/i.exec(String(value).trim()) ?? []
  if (port === undefined || Number(port) > 65535) context.addIssue(LISTEN_FORM)
  return { host: bracketed || plain || '127.0.0.1', port: Number(port) }
})

export function listenOption(address: string): Config['listen'] {
  const { data } = listenSchema.safeParse(address)
  if (!data) throw new ConfigError(`--listen ${LISTEN_FORM}.`)
  return data
}

export const configSchema = settingsSchema.extend({ listen: listenSchema.prefault(8787) })

export type Config = Settings & { listen: z.output<typeof listenSchema>; file: string }

const fileError = (file: string, position: Position | undefined, message: string) =>
  new ConfigError(`${file}${position ? `:${position.line}:${position.column}` : ''}: ${message}.`)

function readYaml(file: string): YamlFile {
  try {
    return parseYamlFile(readFileSync(file))
  } catch (error) {
    if (error instanceof UserFileError) throw fileError(file, error.position, `the file ${error.message}`)
    const { code } = error as NodeJS.ErrnoException
    if (code !== 'ENOENT') throw fileError(file, undefined, `the file can't be read (${code})`)
    throw fileError(file, undefined, 'no such file. Make one with "source-recheck init", or name yours with --config')
  }
}

/** Fills in `${NAME}` after parsing, so that a variable's value is never read as YAML. `$${` stands for `${`. */
function expand(value: unknown, path: PropertyKey[], refuse: (mistake: Mistake) => never): unknown {
  if (Array.isArray(value)) return value.map((entry, index) => expand(entry, [...path, index], refuse))
  if (typeof value === 'object' && value !== null) {
    return Object.fromEntries(Object.entries(value).map(([key, entry]) => [key, expand(entry, [...path, key], refuse)]))
  }
  if (typeof value !== 'string') return value
  return value.replace(/\$\$\{|\$\{([^}]*)\}/g, (_, name: string | undefined) => {
    if (name === undefined) return '${'
    if (!/^[A-Za-z_]\w*$/.test(name))
      refuse({ path, message: 'has more than a variable name after ${. Write $${ for those two characters' })
    if (!Object.hasOwn(process.env, name))
      refuse({ path, message: `uses the environment variable ${name}, which is not set. Set it` })
    return process.env[name] ?? ''
  })
}

export function loadConfig(path?: string): Config {
  const file = path ?? DEFAULT_FILES.find((name) => existsSync(name)) ?? 'source-recheck.yaml'
  const yaml = readYaml(file)
  const refuse = ({ path, message }: Mistake): never => {
    const fix =
      message === 'is not a known field'
        ? `. Check its spelling and indentation${path.length === 1 ? `: the keys are ${Object.keys(configSchema.shape).join(', ')}` : ''}`
        : ''
    throw fileError(file, yaml.positionOf(path), `${pathText(path) || 'the file'} ${message}${fix}`)
  }
  const expanded = expand(yaml.value ?? {}, [], refuse)
  if (typeof expanded !== 'object' || Array.isArray(expanded))
    refuse({ path: [], message: 'must be a map of keys, like "database: ./recheck.db"' })
  // A heading with everything under it commented out.
  const { data, error } = configSchema.safeParse({
    ...(expanded as object),
    providers: (expanded as { providers?: unknown }).providers ?? {},
  })
  if (error) return refuse(firstMistake(error.issues))
  if (data.database === ':memory:')
    refuse({ path: ['database'], message: 'must be the path of a file, or a postgres:// URL' })
  return { ...data, file, baseDir: dirname(resolve(file)) }
}

/** For errors that only show when a setting is used: adds the file that the setting is in. */
export async function inFile<Result>({ file }: Config, work: Promise<Result>): Promise<Result> {
  return work.catch((error) => {
    throw error instanceof ConfigError ? new ConfigError(`${file}: ${error.message}`) : error
  })
}
