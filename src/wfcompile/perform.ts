import { rereadNote } from '../client/adapter.js'
import { CommandError, runCommand } from './child.js'
import type { Execution } from './execution.js'
import { type CompiledStep, rereads } from './link.js'
import { Renderer } from './renderer.js'

type OfKind<Kind> = Extract<CompiledStep, { kind: Kind }>

async function ask({ model, signal }: Execution, planned: OfKind<'prompt' | 'judge'>, renderer: Renderer) {
  await renderer.read(planned.sources)
  const note = rereads(planned) ? await rereadNote(renderer.step, planned) : ''
  const prompt = (note && `${note}\n\n`) + renderer.fill(planned.prompt)
  const answer = await renderer.step.call({ prompt }, () => model?.(prompt, { signal }))
  if (typeof answer !== 'string') throw new Error('The model must answer with a string.')
  return answer
}

/** Runs `work` within a mutation of the listed sources, and one of each whole provider. */
function mutating({ mutates }: OfKind<'tool'>, renderer: Renderer, work: () => Promise<string>): Promise<string> {
  const sources = mutates.flatMap(({ provider, id }) => (id ? { provider, id: renderer.fill(id) } : []))
  const providers = mutates.flatMap(({ provider, id }) => (id ? [] : { provider }))
  const mutations = sources.length > 0 ? [sources, ...providers] : providers
  return mutations.reduce((inner, each) => () => renderer.step.mutate(each, inner), work)()
}

/** Notes the start and the end on disk, so that no crash and no outage of the gateway runs a tool twice. */
async function runTool({ state, save, signal }: Execution, planned: OfKind<'tool'>, renderer: Renderer) {
  const command = planned.command.map((word) => renderer.fill(word))
  const stdin = renderer.fill(planned.stdin)
  state.tools.set(planned.id, {})
  await save()
  try {
    const output = await runCommand(command, stdin, signal)
    state.tools.set(planned.id, { output })
    return output
  } catch (error) {
    if (error instanceof CommandError && !error.wasCutShort) state.tools.delete(planned.id)
    throw error
  } finally {
    await save()
  }
}

/** Runs one step behind its gate, and saves its handle. An approval's output is the text that it shows. */
export async function perform(execution: Execution, planned: CompiledStep): Promise<void> {
  execution.report({ step: planned.id, event: 'started' })
  const handle = await Renderer.admit(execution, planned, async (renderer) => {
    if (planned.kind === 'approval') return renderer.fill(planned.show)
    if (planned.kind !== 'tool') return ask(execution, planned, renderer)
    const earlier = execution.state.tools.get(planned.id)?.output
    return earlier ?? mutating(planned, renderer, () => runTool(execution, planned, renderer))
  })
  execution.state.handles.set(planned.id, handle)
  execution.state.tools.delete(planned.id)
  await execution.save()
  execution.report({ step: planned.id, event: 'finished' })
}

/** The answer must begin with the word, so "FAIL, it does not PASS", "PASSABLE" and "PASS/FAIL: FAIL" do not pass. */
export function judgePasses(answer: string, word: string): boolean {
  return [answer.trimStart(), answer.replace(/^[\s*_`"']+/, '')].some(
    (text) => text.startsWith(word) && !/^[_/|]?[\p{L}\p{N}]/u.test(text.slice(word.length)),
  )
}
