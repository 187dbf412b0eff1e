// Sources that each hold a unique marker, one of which is changed or forbidden while a program runs.
import { randomUUID } from 'node:crypto'
import fc from 'fast-check'
import { createGateway } from '../../../src/index.js'
import { atEnd } from '../../support/scratch.js'

export const anySource = fc.constantFrom('a', 'a', 'b', 'c')
export const anyFault = fc.constantFrom('changed', 'forbidden')

/** One program's sources. The fault, if there is one, strikes `a`. */
export class Marked {
  readonly id = randomUUID()
  hasStruck = false
  /** What consumed the old marker of `a` though its gate began after the fault. */
  readonly leaks: string[] = []

  /** The prompts that held the old marker beside the new one. */
  rereadCount = 0

  constructor(readonly fault?: string) {}

  ref = (name: string) => ({ provider: 'docs', id: `${this.id}/${name}` })

  strike() {
    this.hasStruck = this.fault !== undefined
  }

  answer(name: string) {
    if (name !== 'a' || !this.hasStruck) return { status: 'ok', text: `<old ${name}>` }
    return this.fault === 'changed' ? { status: 'ok', text: '<new a>' } : { status: 'forbidden' }
  }

  /** Call it before the gate, and what it returns where the text is consumed. */
  watch(consumer: string) {
    const isLate = this.hasStruck
    return (consumed: unknown) => {
      const text = JSON.stringify(consumed ?? null)
      if (!isLate || !text.includes('<old a>')) return
      if (consumer === 'a rereading model' && text.includes('<new a>')) this.rereadCount++
      else this.leaks.push(consumer)
    }
  }
}

/** One model call. Answers whether the model was told of the change, after which it no longer repeats the old marker. */
export async function callModel(sources: Marked, step, text: readonly string[], rereads: boolean): Promise<boolean> {
  const consume = sources.watch(rereads ? 'a rereading model' : 'a model')
  const current = rereads ? (await step.reread()).map((item) => item.text) : []
  const prompt = [...text, ...current]
  await step.call({ prompt }, () => consume(prompt))
  return current.length > 0
}

export const withoutOld = (text: readonly string[]) => text.map((each) => each.replaceAll('<old a>', '<new a>'))

/** One gateway for any number of programs. */
export async function openMarked() {
  const all = new Map<string, Marked>()
  const recheck = ({ sources }) => ({
    sources: sources.map(({ id }) => ({ id, ...all.get(id.split('/')[0])!.answer(id.split('/')[1]) })),
  })
  const gateway = await createGateway({ database: ':memory:', providers: { docs: { recheck } } })
  atEnd(gateway.close)
  function newSources(fault?: string) {
    const sources = new Marked(fault)
    all.set(sources.id, sources)
    return sources
  }
  return { client: gateway.client(), newSources, sourcesOf: (id: string) => all.get(id)! }
}
