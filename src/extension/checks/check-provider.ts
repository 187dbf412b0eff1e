import { ConfigError } from '../../protocol/errors.js'
import { firstMistake, pathText } from '../../protocol/issues.js'
import { limits } from '../../protocol/limits.js'
import { type Entry, providersSchema } from '../config.js'
import { asProviderError, closeDriver, type Place } from '../driver.js'
import type { ProviderEntry } from '../entry-types.js'
import { openDriver } from '../open.js'
import { CheckFailure, CheckSkipped, checks, type Subject } from './checks.js'
import { recheckWithin, startTimeoutMs } from './direct.js'

const FIRST_EXTRACTION_MS = 60_000

export interface CheckOptions {
  /** An actor who may read every one of `ids`. */
  actor: string
  /** Sources that exist and will not change meanwhile. Two or more show more faults than one. */
  ids: string[]
  /** An actor who may read none of `ids`. Without one, that check is skipped. */
  forbiddenActor?: string | undefined
  /** Default: `default`. */
  project?: string | undefined
  /** Default: 3000. */
  deadlineMs?: number | undefined
}

export interface CheckResult {
  name: string
  status: 'passed' | 'failed' | 'skipped'
  /** Why it failed or was skipped, or what it found out. */
  detail?: string
}

export interface CheckReport {
  /** No check failed. */
  ok: boolean
  checks: CheckResult[]
}

function resultOf(name: string, error: unknown): CheckResult {
  if (error instanceof CheckSkipped) return { name, status: 'skipped', detail: error.message }
  if (error instanceof CheckFailure) return { name, status: 'failed', detail: error.message }
  const { message, fix } = asProviderError(error)
  return { name, status: 'failed', detail: fix ? `${message} ${fix}` : message }
}

export async function checkEntry(entry: Entry, place: Place, options: CheckOptions): Promise<CheckReport> {
  const { actor, forbiddenActor, project = 'default', deadlineMs = limits.maxDeadlineMs } = options
  const { batchSize } = entry
  const ids = [...new Set(options.ids)].slice(0, batchSize)
  if (!actor || ids.length === 0) throw new ConfigError('The checks need an actor, and an id that the actor may read.')
  const driver = await openDriver(entry, place)
  const subject: Subject = { driver, project, actor, ids, forbiddenActor, batchSize, deadlineMs }
  const results: CheckResult[] = []
  try {
    // The checks time a gate, and not a document's first extraction.
    const content = entry.extract === true
    const warmUp = { project, actor, run: 'check-provider', sources: ids.map((id) => ({ id, content })) }
    await recheckWithin(driver, warmUp, content ? FIRST_EXTRACTION_MS : startTimeoutMs(entry)).catch(() => {})
    for (const [name, check] of Object.entries(checks))
      results.push(
        await check(subject).then(
          (remark): CheckResult => ({ name, status: 'passed', ...(typeof remark === 'string' && { detail: remark }) }),
          resultOf.bind(null, name),
        ),
      )
  } finally {
    // A value belongs to the caller, who may go on using it.
    if (entry.type !== 'value') await closeDriver(driver)
  }
  return { ok: results.every(({ status }) => status !== 'failed'), checks: results }
}

/** Checks a `defineProvider` value, or a configuration entry such as `{ type: 'http', url }`. It only reads. */
export async function checkProvider(provider: ProviderEntry, options: CheckOptions): Promise<CheckReport> {
  const { data, error } = providersSchema.safeParse({ provider })
  if (data?.provider) return checkEntry(data.provider, { name: 'provider', baseDir: process.cwd() }, options)
  const { path, message } = firstMistake(error?.issues ?? [])
  throw new ConfigError(`${pathText(path)} ${message}.`)
}
