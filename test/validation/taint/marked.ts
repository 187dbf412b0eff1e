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
      if (isLate && JSON.stringify(consumed ?? null).includes('<old a>')) this.leaks.push(consumer)
    }
  }
}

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
