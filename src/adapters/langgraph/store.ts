// The store as a gated node gets it. An item that such a node puts there is marked with its step, and gated on the way out.
import { BaseStore, type Item, type Operation, type OperationResults } from '@langchain/langgraph'
import type { OpenStep } from '../../client/index.js'
import { digest } from './digest.js'

/** The marks are items of their own, so that yours stay as you put them. */
const MARKS = 'source-recheck'

/** By the value too, so that a mark can be saved first and never stands for another version of the item. */
const markOf = ({ namespace, key, value }: Pick<Item, 'namespace' | 'key'> & { value: unknown }) => ({
  namespace: [MARKS],
  key: digest([namespace, key, JSON.parse(JSON.stringify(value))]),
})

export class GatedStore extends BaseStore {
  private readonly inner: BaseStore

  constructor(
    store: BaseStore,
    private readonly step: OpenStep,
  ) {
    super()
    // LangGraph wraps the store in one that has no `batch`.
    const unwrapped: BaseStore =
      Reflect.get(store, 'lg_name') === 'AsyncBatchedStore' ? Reflect.get(store, 'store') : store
    this.inner = unwrapped instanceof GatedStore ? unwrapped.inner : unwrapped
  }

  async batch<Op extends Operation[]>(operations: Op): Promise<OperationResults<Op>> {
    const marks = operations
      .flatMap((operation) => ('value' in operation && operation.value !== null ? [markOf(operation)] : []))
      .map((mark) => ({ ...mark, value: { step: this.step.id }, index: false as const }))
    if (marks.length > 0) {
      await this.step.flush()
      await this.inner.batch(marks)
    }
    const results: unknown[] = await this.inner.batch(operations)
    const gated = operations.map((operation, index) => this.pass(operation, results[index]))
    return (await Promise.all(gated)) as OperationResults<Op>
  }

  private async pass(operation: Operation, result: unknown): Promise<unknown> {
    if ('value' in operation || !result) return result
    if ('namespacePrefix' in operation) {
      const items = (result as Item[]).filter(({ namespace }) => namespace[0] !== MARKS)
      const uses = await this.usesOf(items)
      const { dropped } = uses.length > 0 ? await this.step.filter(uses) : { dropped: [] }
      return items.filter((item) => !dropped.some((use) => use.item === item))
    }
    if (!('key' in operation)) return (result as string[][]).filter(([root]) => root !== MARKS)
    // Denied and not hidden: a node that found nothing might save a new item over it.
    const uses = await this.usesOf([result as Item])
    if (uses.length > 0) await this.step.gate(uses, { consumer: 'recall' })
    return result
  }

  private async usesOf(items: Item[]) {
    const marks = items.length > 0 ? await this.inner.batch(items.map(markOf)) : []
    return items.flatMap((item, index) => {
      const stepId: unknown = marks[index]?.value.step
      return typeof stepId === 'string' && stepId !== this.step.id ? [{ stepId, unfinished: true, item }] : []
    })
  }
}
