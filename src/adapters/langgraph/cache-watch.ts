// An inner graph's cache is out of the gate's reach, and a hit brings text that another run has read. The graph's
// stream tells of the hit before any node gets that text.
import { isRecord } from '../shared/values.js'

type Chunk = [namespace: string[], mode: string, payload: unknown]

export interface Stream {
  modes: Set<string>
  push(chunk: Chunk): void
}

export class CacheWatch {
  /** Tasks that ran in this try or an earlier one. LangGraph calls their results cached too. */
  private readonly done = new Set<unknown>()
  /** By namespace and name, the started tasks that have no result yet. */
  private readonly waiting = new Map<string, Set<unknown>>()
  private refusal: Error | undefined

  noteDone(taskId: string): void {
    this.done.add(taskId)
  }

  assertNoHit(): void {
    if (this.refusal) throw this.refusal
  }

  /** What inner graphs write to, in place of the stream that they would have got. */
  stream(outer: Stream | undefined): Stream {
    return {
      modes: new Set([...(outer?.modes ?? []), 'tasks', 'updates']),
      push: (chunk) => {
        this.observe(chunk)
        if (outer?.modes.has(chunk[1])) outer.push(chunk)
      },
    }
  }

  private observe([namespace, mode, payload]: Chunk): void {
    if (!isRecord(payload)) return
    if (mode === 'tasks' && 'result' in payload) this.done.add(payload.id)
    else if (mode === 'tasks') {
      const key = `${namespace} ${payload.name}`
      // A `task`, whose input is a list, is answered right after its start. Nodes start together.
      const others = Array.isArray(payload.input) ? [] : (this.waiting.get(key) ?? [])
      this.waiting.set(key, new Set([...others, payload.id].filter((id) => !this.done.has(id))))
    } else if (mode === 'updates' && isRecord(payload.__metadata__) && payload.__metadata__.cached) {
      const isWaiting = (name: string) =>
        [...(this.waiting.get(`${namespace} ${name}`) ?? [])].some((id) => !this.done.has(id))
      const hit = Object.keys(payload).find(isWaiting)
      if (hit !== undefined) this.refusal = cacheRefusal(hit)
      this.assertNoHit()
    }
  }
}

export const cacheRefusal = (node: string): TypeError =>
  new TypeError(
    `"${node}" has a cachePolicy, and a hit would pass no gate. Give it cachePolicy: false. ` +
      'To reuse an answer, keep its handle from run.step, and pass that to run.use.',
  )
