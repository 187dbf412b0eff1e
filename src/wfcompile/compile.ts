import { readFile } from 'node:fs/promises'
import { type Position, parseYamlFile, UserFileError, type YamlFile } from '../userfile/yaml.js'
import { codeOf, type Mistake, throwMistakes, WorkflowError } from './errors.js'
import { findCycle } from './graph.js'
import { type CompiledStep, type LinkContext, linkStep } from './link.js'
import { readSteps, type WrittenStep } from './schema.js'

export interface CompiledWorkflow {
  /** The file's text, which a state file keeps so that a resume runs the same steps. */
  text: string
  steps: CompiledStep[]
  inputs: Map<string, string>
}

function parse(bytes: Uint8Array, file: string): YamlFile {
  try {
    return parseYamlFile(bytes)
  } catch (error) {
    if (!(error instanceof UserFileError)) throw error
    // YAML takes a bare {{name}} for a mapping whose key is a mapping.
    const isBareTemplate = error.message.includes('stringKeys')
    const message = isBareTemplate ? 'Put quotes around a value that starts with {{.' : `The file ${error.message}.`
    throwMistakes(file, [{ line: 1, column: 1, ...error.position, message }])
  }
}

function namesOf(steps: WrittenStep[], field: 'id' | 'saveAs', yaml: YamlFile, mistakes: Mistake[]) {
  const names = new Map<string, string>()
  for (const [index, { id, [field]: name }] of steps.entries()) {
    if (name === undefined) continue
    if (!names.has(name)) names.set(name, id)
    else mistakes.push({ ...yaml.positionOf(['steps', index, field]), message: `Two steps have "${field}: ${name}".` })
  }
  return names
}

/** Reports every mistake that it finds, each with its line and column. `file` names the workflow in them. */
export function compile(bytes: Uint8Array, file: string, given: ReadonlyMap<string, string>): CompiledWorkflow {
  const yaml = parse(bytes, file)
  const { steps: written, mistakes } = readSteps(yaml)
  const ids = namesOf(written, 'id', yaml, mistakes)
  const board = namesOf(written, 'saveAs', yaml, mistakes)
  const context: LinkContext = { yaml, ids, board, inputs: new Map<string, Position>(), mistakes }
  const steps = written.map((step, index) => linkStep(step, index, context))

  const cycle = findCycle(steps)
  if (cycle) {
    const at = yaml.positionOf(['steps', steps.findIndex(({ id }) => id === cycle[0])])
    mistakes.push({ ...at, message: `These steps wait for each other in a cycle: ${cycle.join(' -> ')}.` })
  }
  const inputs = new Map<string, string>()
  for (const [name, at] of context.inputs) {
    const value = given.get(name)
    if (typeof value === 'string') inputs.set(name, value)
    else mistakes.push({ ...at, message: `The input "${name}" is missing. Give it with --input ${name}=VALUE.` })
  }
  if (mistakes.length > 0) throwMistakes(file, mistakes)
  return { text: yaml.text, steps, inputs }
}

export async function compileFile(file: string, inputs: ReadonlyMap<string, string>): Promise<CompiledWorkflow> {
  const bytes = await readFile(file).catch((error) => {
    throw new WorkflowError(`The workflow file ${file} can't be read (${codeOf(error)}).`)
  })
  return compile(bytes, file, inputs)
}

export const needsModel = ({ steps }: CompiledWorkflow): boolean =>
  steps.some(({ kind }) => kind === 'prompt' || kind === 'judge')
