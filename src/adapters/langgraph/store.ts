// The store as a gated node gets it. An item that such a node puts there is marked with its step, and gated on the way out.
import { BaseStore, type Item, type Operation, type OperationResults, type PutOperation } from '@langchain/langgraph'
import type { OpenStep, Use } from '../../client/index.js'
import { isRecord } from '../shared/values.js'
import { digest } from './digest.js'
import { unshared } from './unshared.js'

/** The marks are items of their own, so that yours stay as you put them. */
const MARKS = 'source-recheck'

/** By the value too, so that a mark can be saved first and never stands for another version of the item. */
const markOf = ({ namespace, key, value }: Pick<Item, 'namespace' | 'key'> & { value: unknown }) => ({
  namespace: [MARKS],
  key: digest([namespace, key, JSON.parse(JSON.stringify(value))]),
})

/** The marks of the values that a store in memory holds, which no change in place can undo. */
const putBy = new WeakMap<object, string>()

function copyOf(item: Item): Item {
  const value = unshared(item.value)
  const stepId = putBy.get(item.value)
  if (stepId) putBy.set(value, stepId)
  return { ...item, value }
}

const isPut = (operation: Operation): operation is PutOperation => 'value' in operation && operation.value !== null

/** LangGraph wraps the store in one that has no `batch`. */
const unwrapped = (store: BaseStore): BaseStore =>
  Reflect.get(store, 'lg_name') === 'AsyncBatchedStore' ? Reflect.get(store, 'store') : store

export const isGatedStore = (store: BaseStore): boolean => unwrapped(store) instanceof GatedStore

/** A node's step, or a conditional edge, which has no step to mark an item with. */
export interface StoreUser extends Pick<OpenStep, 'filter'>, Partial<Pick<OpenStep, 'id' | 'flush'>> {
  gate(uses: Use[], options: { consumer: 'recall' }): Promise<unknown>
}

export class GatedStore extends BaseStore {
  private readonly inner: BaseStore

  constructor(
    store: BaseStore,
    private readonly step: StoreUser,
  ) {
    super()
    const given = unwrapped(store)
    this.inner = given instanceof GatedStore ? given.inner : given
  }

  async batch<Op extends Operation[]>(given: Op): Promise<OperationResults<Op>> {
    // A store in memory keeps the objects that it is given, and hands them out.
    const operations = given.map((each) => (isPut(each) ? { ...each, value: unshared(each.value) } : each))
    const { id } = this.step
    const puts = id ? operations.filter(isPut) : []
    const marks = puts.map(markOf)
    if (id && puts.length > 0) {
      for (const { value } of puts) if (isRecord(value)) putBy.set(value, id)
      await this.step.flush?.()
      await this.save(marks.map((mark) => ({ ...mark, value: { step: id } })))
    }
    const results: unknown[] = await this.inner.batch(operations)
    const gated = operations.map((operation, index) => this.pass(operation, results[index]))
    const [passed] = await Promise.all([Promise.all(gated), this.markAsSaved(puts, marks)])
    return passed as OperationResults<Op>
  }

  /** A mark must not expire before its item. To `PostgresStore`, a `ttl` of 0 means never. */
  private async save(marks: PutOperation[]): Promise<void> {
    if (marks.length > 0) await this.inner.batch(marks.map((mark) => ({ ...mark, index: false, options: { ttl: 0 } })))
  }

  private async find(places: Pick<Item, 'namespace' | 'key'>[]): Promise<(Item | null)[]> {
    return places.length > 0 ? this.inner.batch(places.map(({ namespace, key }) => ({ namespace, key }))) : []
  }

  private async findMarks(items: Item[]): Promise<(Item | null)[]> {
    const marks = await this.find(items.map(markOf))
    // There a read starts a mark's time anew.
    if (Reflect.get(this.inner, 'core')?.ttlConfig?.refreshOnRead) await this.save(marks.filter((mark) => !!mark))
    return marks
  }

  /** A database may give back another value than it was given. */
  private async markAsSaved(puts: PutOperation[], marks: { key: string }[]): Promise<void> {
    const saved = (await this.find(puts)).filter((item) => !!item)
    const rewritten = saved.filter((item) => !marks.some(({ key }) => key === markOf(item).key))
    const found = await this.findMarks(rewritten)
    const unmarked = rewritten.filter((_, index) => !found[index])
    await this.save(unmarked.map((item) => ({ ...markOf(item), value: { step: this.step.id } })))
  }

  private async pass(operation: Operation, result: unknown): Promise<unknown> {
    if ('value' in operation || !result) return result
    if ('namespacePrefix' in operation) {
      const items = (result as Item[]).filter(({ namespace }) => namespace[0] !== MARKS).map(copyOf)
      const uses = await this.usesOf(items)
      const { dropped } = uses.length > 0 ? await this.step.filter(uses) : { dropped: [] }
      return items.filter((item) => !dropped.some((use) => use.item === item))
    }
    if (!('key' in operation)) return (result as string[][]).filter(([root]) => root !== MARKS)
    const item = copyOf(result as Item)
    // Denied and not hidden: a node that found nothing might save a new item over it.
    const uses = await this.usesOf([item])
    if (uses.length > 0) await this.step.gate(uses, { consumer: 'recall' })
    return item
  }

  private async usesOf(items: Item[]) {
    const marks = await this.findMarks(items)
    return items.flatMap((item, index) => {
      const stepId: unknown = marks[index]?.value.step ?? putBy.get(item.value)
      return typeof stepId === 'string' && stepId !== this.step.id ? [{ stepId, unfinished: true, item }] : []
    })
  }
}
