import type { Consumer, Handle, Ref, Step } from '../client/index.js'
import type { Execution } from './execution.js'
import { type CompiledStep, rereads } from './link.js'
import { withOwnEdits } from './own-edits.js'
import type { Template } from './template.js'

const consumerOf = ({ kind, readsBoard }: CompiledStep): Consumer =>
  kind !== 'approval' ? kind : readsBoard ? 'blackboard' : 'interpolation'

/**
 * The only thing that fills templates. It is made only inside a step that the gate has admitted, holds only the
 * outputs which that gate covered, and gets source text only from that step's own reads.
 */
export class Renderer {
  private sources: string | undefined

  private constructor(
    readonly step: Step,
    private readonly inputs: ReadonlyMap<string, string>,
    private readonly outputs: ReadonlyMap<string, Handle<string>>,
  ) {}

  static async admit(
    execution: Execution,
    planned: CompiledStep,
    body: (renderer: Renderer) => Promise<string>,
    audience?: readonly string[],
  ) {
    const { run, state } = execution
    const outputs = new Map(planned.uses.map((id) => [id, required(state.handles.get(id), id)]))
    const options = { consumer: consumerOf(planned), onChange: rereads(planned) ? planned.onChange : undefined }
    const step = await withOwnEdits(execution, (editors) =>
      run.start(planned.id, { ...options, audience, uses: [...outputs.values(), ...editors] }),
    )
    try {
      return await step.finish(await step.within(() => body(new Renderer(step, state.inputs, outputs))))
    } finally {
      // Does nothing to a step that has finished.
      await step.fail()
    }
  }

  async read(refs: readonly (Omit<Ref, 'id'> & { id: Template })[]): Promise<void> {
    const items = await this.step.read(refs.map((ref) => ({ ...ref, id: this.fill(ref.id) })))
    const binary = items.find(({ text }) => text === undefined)
    if (binary) throw new Error(`The source ${binary.provider}:${binary.id} is not text, so no prompt can hold it.`)
    this.sources = items.map(({ text }) => text).join('\n\n')
  }

  /** One pass, so that a `{{` in a value is not taken for a template. */
  fill(template: Template): string {
    const parts = template.map((part) => {
      if (typeof part === 'string') return part
      if (part.kind === 'sources') return required(this.sources, 'sources')
      return required(
        part.kind === 'input' ? this.inputs.get(part.name) : this.outputs.get(part.name)?.value,
        part.name,
      )
    })
    return parts.join('')
  }
}

function required<T>(value: T | undefined, name: string): T {
  if (value === undefined) throw new Error(`"${name}" has not passed the gate of this step.`)
  return value
}
