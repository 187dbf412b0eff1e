import { isScalar } from 'yaml'
import type { Ref, RereadOptions } from '../client/index.js'
import type { Position, YamlFile } from '../userfile/yaml.js'
import type { Mistake } from './errors.js'
import type { WrittenStep } from './schema.js'
import { openings, parseTemplate, type Slot, type Template } from './template.js'

interface ModelInput {
  prompt: Template
  sources: (Omit<Ref, 'id'> & { id: Template })[]
}

/** Without an `id`: all of that provider's sources that are behind the step. */
interface Mutated {
  provider: string
  id: Template | undefined
}

/** A step whose templates are parsed. Each `board` slot in them has become the `step` that fills it. */
export type CompiledStep = { id: string; uses: string[]; readsBoard: boolean } & (
  | ({ kind: 'prompt' } & ModelInput & RereadOptions)
  | ({ kind: 'judge'; pass: string } & ModelInput)
  | { kind: 'approval'; show: Template }
  | { kind: 'tool'; command: Template[]; stdin: Template; repeatable: boolean; mutates: Mutated[] }
)

export const rereads = (step: CompiledStep): step is Extract<CompiledStep, { kind: 'prompt' }> =>
  step.kind === 'prompt' && step.onChange === 'reread'

export const mutates = (step: CompiledStep): boolean => step.kind === 'tool' && step.mutates.length > 0

export interface LinkContext {
  yaml: YamlFile
  /** Each id, and each `saveAs` key, with the id of its step. */
  ids: ReadonlyMap<string, string>
  board: ReadonlyMap<string, string>
  inputs: Map<string, Position>
  mistakes: Mistake[]
}

type Path = (string | number)[]

/** Where each `{{` of a scalar stands. Escapes and aliases can hide them; then the list is empty. */
function openingPositions(yaml: YamlFile, path: Path, text: string): Position[] {
  const node = yaml.document.getIn(path, true)
  if (!isScalar(node) || !node.range) return []
  const [start, end] = node.range
  const written = openings(yaml.text.slice(start, end))
  return written.length === openings(text).length ? written.map(({ index }) => yaml.positionAt(start + index)) : []
}

const MAX_LISTED_NAMES = 12

const known = (names: ReadonlyMap<string, string>): string =>
  names.size > 0 && names.size <= MAX_LISTED_NAMES ? ` There are: ${[...names.keys()].join(', ')}.` : ''

/** Resolves every name in a step, and notes in `context` its mistakes and the inputs that it asks for. */
export function linkStep(step: WrittenStep, index: number, context: LinkContext): CompiledStep {
  const { yaml, ids, board, inputs, mistakes } = context
  const uses = new Set<string>()
  let readsBoard = false

  function complain(at: Position, message: string): undefined {
    mistakes.push({ ...at, message })
  }

  function use(id: string | undefined, at: Position, ifUnknown: string): Slot | undefined {
    if (id === undefined) return complain(at, ifUnknown)
    uses.add(id)
    return { kind: 'step', name: id }
  }

  const useStep = (id: string, at: Position) => use(ids.get(id), at, `No step has the id "${id}".${known(ids)}`)

  function linkSlot(slot: Slot, at: Position, inputsOnly: boolean): Slot | undefined {
    if (slot.kind === 'input') {
      if (!inputs.has(slot.name)) inputs.set(slot.name, at)
      return slot
    }
    if (inputsOnly) return complain(at, "Only {{inputs.NAME}} may stand in a program's name or a source's id.")
    if (slot.kind === 'sources') {
      const hasSources = 'sources' in step && step.sources?.length
      return hasSources ? slot : complain(at, `{{sources}} stands in "${step.id}", which has no sources.`)
    }
    if (slot.kind === 'step') return useStep(slot.name, at)
    readsBoard = true
    return use(board.get(slot.name), at, `No step has "saveAs: ${slot.name}".${known(board)}`)
  }

  function template(text: string, field: Path, inputsOnly = false): Template {
    const path = ['steps', index, ...field]
    const positions = openingPositions(yaml, path, text)
    return parseTemplate(text, (found, nth) => {
      const at = positions[nth] ?? yaml.positionOf(path)
      return typeof found === 'string' ? complain(at, found) : linkSlot(found, at, inputsOnly)
    })
  }

  function linkFields() {
    if (step.kind === 'approval') return { kind: step.kind, show: template(step.show, ['show']) }
    if (step.kind === 'tool') {
      const command = step.command.map((word, nth) => template(word, ['command', nth], nth === 0))
      const mutates = (step.mutates ?? []).map(({ provider, id }, nth) => ({
        provider,
        id: id === undefined ? undefined : template(id, ['mutates', nth, 'id'], true),
      }))
      return { kind: step.kind, command, stdin: template(step.stdin, ['stdin']), repeatable: step.repeatable, mutates }
    }
    const modelInput = {
      prompt: template(step.prompt, ['prompt']),
      sources: (step.sources ?? []).map((ref, nth) => ({ ...ref, id: template(ref.id, ['sources', nth, 'id'], true) })),
    }
    return step.kind === 'judge'
      ? { kind: step.kind, pass: step.pass.trim(), ...modelInput }
      : { kind: step.kind, onChange: step.onChange, maxRereadBytes: step.maxRereadBytes, ...modelInput }
  }

  for (const [nth, id] of (step.needs ?? []).entries()) useStep(id, yaml.positionOf(['steps', index, 'needs', nth]))
  const fields = linkFields()
  return { id: step.id, uses: [...uses], readsBoard, ...fields }
}
