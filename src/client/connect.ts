import type { Reply } from '../protocol/types.js'
import { enclosing } from './ambient.js'
import { isRefused } from './errors.js'
import { FailureReports } from './failures.js'
import { either, gatesOf } from './gates.js'
import { hashValue } from './hash.js'
import { newId, Routes } from './routes.js'
import { startStep } from './step.js'
import { createSend, type Send } from './transport.js'
import type { Client, ConnectOptions, Handle, Run, RunOptions, Step, StepOptions } from './types.js'

export function connect(options: ConnectOptions): Client {
  const send = createSend(options)
  const failures = new FailureReports(send)
  return {
    async run({ id = newId(), ...rest }) {
      if ('audience' in rest) throw new TypeError('A run takes no `audience`. Give it to each step or gate.')
      await createOrAttach(send, id, rest)
      return runOf(new Routes(send, failures, id), rest)
    },
  }
}

async function createOrAttach(send: Send, id: string, { actor, origin, labels, signal }: RunOptions): Promise<void> {
  try {
    const accepts = ({ run }: Reply<'run'>) => run.id === id && run.actor === actor
    await send({ path: '/runs', body: { id, actor, origin, labels }, signal, accepts })
  } catch (error) {
    if (!(isRefused(error) && error.code === 'id_conflict')) throw error
    // Who attaches need not repeat the origin and labels. The actor must be the same.
    const { run } = await send<Reply<'run'>>({ path: `/runs/${id}`, signal, accepts: ({ run }) => run.id === id })
    const hasLabels = labels === undefined || hashValue(labels) === hashValue(run.labels)
    if (run.actor !== actor || (origin ?? run.origin) !== run.origin || !hasLabels) throw error
  }
}

function runOf(routes: Routes, { actor, signal }: RunOptions): Run {
  const start = (name: string, options: StepOptions) =>
    startStep(routes, name, { ...options, signal: either(signal, options?.signal) })

  async function discard(stepIds: readonly string[]): Promise<string[]> {
    const discarded = await routes.discard(stepIds, signal)
    for (const lineage of enclosing()) lineage.noteDiscarded(discarded)
    return discarded
  }

  return {
    ...gatesOf(routes, signal),
    id: routes.run,
    actor,
    start,
    steps: () => routes.steps(signal),
    discard,
    end: () => routes.end(signal),

    async step<T>(name: string, options: StepOptions, body: (step: Step) => T): Promise<Handle<Awaited<T>>> {
      if (typeof body !== 'function') throw new TypeError('Call it as run.step(name, { uses }, body).')
      const step = await start(name, options)
      const value = await step
        .within(() => body(step))
        .catch(async (error) => {
          await step.fail()
          throw error
        })
      return step.finish(value)
    },

    async repair({ decision: { redo, drop, reasons } }) {
      const discarded = await discard(redo.map(({ step }) => step))
      // A step that the gateway does not know, or has discarded before, may be in neither of its lists.
      const gone = reasons.filter(({ code }) => code === 'provenance_unknown' || code === 'output_discarded')
      return { redo, drop: [...new Set([...discarded, ...drop, ...gone.flatMap(({ steps = [] }) => steps)])] }
    },
  }
}
