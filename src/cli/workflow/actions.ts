import { existsSync } from 'node:fs'
import { RefusedError } from '../../client/errors.js'
import { openGateway } from '../../gateway/open.js'
import { compileFile } from '../../wfcompile/compile.js'
import { WorkflowError } from '../../wfcompile/errors.js'
import { resumeState, startPlan } from '../../wfcompile/run.js'
import { readState } from '../../wfcompile/state.js'
import type { Outcome, Progress, ResumeWorkflowOptions } from '../../wfcompile/types.js'
import { inFile, loadConfig } from '../config.js'
import { Exit, exitCodes } from '../exit.js'
import { inputsOf, type LaunchFlags, launchOf, modelOf } from './launch.js'
import { noticeOf, resultOf, resumeCommand, visible } from './report.js'

type Flags = LaunchFlags & { state: string; json?: boolean; as?: string }

type Tools = Omit<ResumeWorkflowOptions, 'state'>

const EXIT_CODES: Record<Outcome['status'], number> = {
  done: exitCodes.done,
  waiting: exitCodes.waiting,
  rejected: exitCodes.failed,
  failed: exitCodes.failed,
  unknown: exitCodes.refused,
  denied: exitCodes.refused,
}

async function withGateway(launch: LaunchFlags, state: string, work: (tools: Tools) => Promise<Outcome>) {
  const model = await modelOf(launch)
  const config = loadConfig(launch.config)
  const gateway = await inFile(config, openGateway(config))
  const stop = new AbortController()
  const interrupt = () => stop.abort(new Exit(exitCodes.failed, `Interrupted. Go on with:\n  ${resumeCommand(state)}`))
  process.once('SIGINT', interrupt).once('SIGTERM', interrupt)
  try {
    const onProgress = ({ step, event }: Progress) => console.error(`${step}: ${event}`)
    return await work({ client: gateway.client({ project: launch.project }), model, signal: stop.signal, onProgress })
  } finally {
    await gateway.close()
  }
}

function exitOf(error: unknown): unknown {
  if (error instanceof WorkflowError) {
    return new Exit(error.code === 'locked' ? exitCodes.refused : exitCodes.usage, visible(error.message))
  }
  return error instanceof RefusedError ? new Exit(exitCodes.usage, visible(error.message)) : error
}

async function print({ state, json, as }: Flags, work: () => Promise<Outcome>): Promise<void> {
  const outcome = await work().catch((error) => {
    throw exitOf(error)
  })
  process.stdout.write(json ? `${JSON.stringify(outcome)}\n` : resultOf(outcome, process.stdout.isTTY))
  // A run that was denied at its start has no state to resume.
  const next = existsSync(state) ? resumeCommand(state, as) : 'the same command'
  console.error(visible(noticeOf(outcome, next).join('\n')))
  process.exitCode = EXIT_CODES[outcome.status]
}

export const run = (workflow: string, flags: Flags & { actor: string; input?: string[] }): Promise<void> =>
  print(flags, async () => {
    const { state, actor } = flags
    const plan = await compileFile(workflow, inputsOf(flags.input))
    const launch = launchOf(flags)
    return withGateway(launch, state, (tools) => startPlan(plan, { ...tools, state, actor }, launch))
  })

export const resume = (flags: Flags & Pick<ResumeWorkflowOptions, 'approve' | 'repair' | 'retry' | 'skip'>) =>
  print(flags, async () => {
    const { state, as, approve, repair, retry, skip } = flags
    const launch = launchOf(flags, (await readState(state)).launch)
    return withGateway(launch, state, (tools) =>
      resumeState({ ...tools, state, as, approve, repair, retry, skip }, launch),
    )
  })
