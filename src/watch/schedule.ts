import { Cron } from 'croner'

export interface Schedule {
  /** Five cron fields. */
  schedule: string
  timezone: string
}

const MIN_STEP_MINUTES = 5
const MAX_LISTED_MINUTES = 12

export const nextTimeAfter = ({ schedule, timezone }: Schedule, afterMs: number): number | undefined =>
  new Cron(schedule, { timezone, mode: '5-part' }).nextRun(new Date(afterMs))?.getTime()

function isSparse(minute: string): boolean {
  const step = /^\*\/(\d+)$/.exec(minute)?.[1]
  if (step !== undefined) return Number(step) >= MIN_STEP_MINUTES
  return /^\d+(,\d+)*$/.test(minute) && minute.split(',').length <= MAX_LISTED_MINUTES
}

/** Each sweep reads every source of every running run, so a slip in the schedule must not flood the providers. */
export function mistakeIn(schedule: string): string | undefined {
  const fields = schedule.trim().split(/\s+/)
  if (fields.length !== 5) return 'must have five fields, minute first, like "*/15 * * * *"'
  if (!isSparse(fields[0] ?? ''))
    return 'must have as its minute a fixed minute, */N with N of 5 or more, or a list of at most 12 minutes'
  try {
    return nextTimeAfter({ schedule, timezone: 'UTC' }, Date.now()) === undefined ? 'names no time to come' : undefined
  } catch (error) {
    return `is not a cron schedule (${(error as Error).message.replace(/^CronPattern: /, '')})`
  }
}

export function isTimezone(timeZone: string): boolean {
  try {
    return Boolean(new Intl.DateTimeFormat('en', { timeZone }))
  } catch {
    return false
  }
}
