import { existsSync } from 'node:fs'
import { mkdir, open, readFile, realpath } from 'node:fs/promises'
import { dirname, resolve } from 'node:path'
import writeFileAtomic from 'write-file-atomic'
import { z } from 'zod'
import { codeOf, WorkflowError } from './errors.js'
import { lockState } from './lock.js'

/** Stored as pairs, since a key such as `__proto__` is not safe in an object. */
const mapOf = <Value extends z.ZodType>(value: Value) =>
  z.array(z.tuple([z.string(), value])).transform((pairs) => new Map(pairs as [string, z.output<Value>][]))

const stateSchema = z.object({
  version: z.literal(1),
  run: z.string(),
  actor: z.string(),
  workflow: z.string(),
  inputs: mapOf(z.string()),
  /** What the `run` command was given, for `resume`. */
  launch: z.record(z.string(), z.string()),
  /** Every step whose output the gateway has bound. */
  handles: mapOf(z.object({ value: z.string(), step: z.string() })),
  approvals: mapOf(z.enum(['shown', 'approved'])),
  /** Who granted each approval, where that was said. */
  approvers: mapOf(z.string()).prefault([]),
  /** Tools that were started and have no handle. With an `output` they ran to their end. */
  tools: mapOf(z.object({ output: z.string().optional() })),
})

export type WorkflowState = z.output<typeof stateSchema>

export async function readState(path: string): Promise<WorkflowState> {
  const text = await readFile(path, 'utf8').catch((error) => {
    throw new WorkflowError(`The state file ${path} can't be read (${codeOf(error)}). The run command makes one.`)
  })
  try {
    return stateSchema.parse(JSON.parse(text))
  } catch {
    throw new WorkflowError(`${path} is not a state file of this version of source-recheck, or is damaged.`)
  }
}

export type Save = (state: WorkflowState) => Promise<void>

async function writeState(path: string, state: WorkflowState): Promise<void> {
  const text = JSON.stringify(state, (_key, value) => (value instanceof Map ? [...value] : value))
  await writeFileAtomic(path, `${text}\n`, { mode: 0o600 })
  if (process.platform === 'win32') return
  // Without this a power cut could undo the rename, and with it the note that a tool was started.
  const folder = await open(dirname(path))
  await folder.sync().finally(() => folder.close())
}

/** Runs `work` as the only process on this state file. `isNew`: the file must not exist yet. */
export async function withStateFile<T>(given: string, isNew: boolean, work: (save: Save) => Promise<T>): Promise<T> {
  // The lock's error says why, if the folder could not be made.
  if (isNew) await mkdir(dirname(given), { recursive: true }).catch(() => {})
  const path = await realpath(given).catch(() => resolve(given))
  const unlock = lockState(path)
  try {
    if (isNew && existsSync(path)) {
      throw new WorkflowError(`${given} exists. Go on with it by resume, or name another state file for a new run.`)
    }
    return await work((state) => writeState(path, state))
  } finally {
    unlock()
  }
}
