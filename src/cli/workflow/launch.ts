import { resolve } from 'node:path'
import { commandModel, endpointModel, type Model, WorkflowError } from '../../wfcompile/index.js'

export interface LaunchFlags {
  config?: string
  project?: string
  modelCommand?: string
  modelUrl?: string
  model?: string
}

/** The flags that a state file keeps, so that `resume` need not repeat them. The model's key is never among them. */
export function launchOf(flags: LaunchFlags, saved: LaunchFlags = {}): Record<string, string> {
  const launch: LaunchFlags = {
    config: flags.config === undefined ? saved.config : resolve(flags.config),
    project: flags.project ?? saved.project,
    modelCommand: flags.modelCommand ?? (flags.modelUrl === undefined ? saved.modelCommand : undefined),
    modelUrl: flags.modelUrl ?? (flags.modelCommand === undefined ? saved.modelUrl : undefined),
    model: flags.model ?? (flags.modelCommand === undefined ? saved.model : undefined),
  }
  return Object.fromEntries(Object.entries(launch).filter(([, value]) => value !== undefined))
}

export async function modelOf({ modelCommand, modelUrl, model }: LaunchFlags): Promise<Model | undefined> {
  if (modelUrl === undefined && model === undefined) return modelCommand ? commandModel(modelCommand) : undefined
  if (modelCommand !== undefined || !modelUrl || !model) {
    throw new WorkflowError('Give either --model-command, or both --model-url and --model.')
  }
  return endpointModel({ url: modelUrl, model, key: process.env.SOURCE_RECHECK_MODEL_KEY })
}

export function inputsOf(pairs: readonly string[] = []): Map<string, string> {
  const inputs = new Map<string, string>()
  for (const pair of pairs) {
    const at = pair.indexOf('=')
    if (at < 1) throw new WorkflowError('--input takes NAME=VALUE.')
    const name = pair.slice(0, at)
    if (inputs.has(name)) throw new WorkflowError(`The input "${name}" is given twice.`)
    inputs.set(name, pair.slice(at + 1))
  }
  return inputs
}
