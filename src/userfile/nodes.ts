// Checks keys and links aliases in one pass. The parser's own way takes quadratic time for each.
import { Alias, isAlias, isCollection, isMap, isNode, isPair, isScalar, type Node, type YAMLMap } from 'yaml'
import { type Position, UserFileError } from './errors.js'

/** A merge (`<<`) copies its values, where a plain alias shares them. */
const MAX_MERGED_VALUES = 1_000_000

type AliasTarget = NonNullable<ReturnType<Alias['resolve']>>

/** Spares the parser its search through every earlier anchor and alias. */
function link(alias: Alias, target: AliasTarget): void {
  alias.resolve = (document, context) =>
    context ? Alias.prototype.resolve.call(alias, document, { ...context, aliasResolveCache: [target] }) : target
}

/** Refuses a repeated key, and aliases that lead nowhere, form a cycle, or stand for more than `maxAliasedValues`. */
export function linkNodes(root: unknown, maxAliasedValues: number, positionAt: (offset: number) => Position): void {
  const anchors = new Map<string, AliasTarget>()
  const sizes = new Map<Node, number>()
  let aliasedValues = 0
  let mergedValues = 0

  function refuse(node: unknown, message: string): never {
    throw new UserFileError(message, positionAt((isNode(node) && node.range?.[0]) || 0))
  }

  const tooMany = (node: unknown, limit: number) =>
    refuse(node, `has aliases that stand for over ${limit.toLocaleString('en-US')} values. Nest them less deeply`)

  function checkKeys({ items }: YAMLMap): void {
    const seen = new Set<unknown>()
    for (const { key } of items) {
      const name = isScalar(key) ? key.value : key
      if (seen.has(name)) refuse(key, 'is not valid YAML: Map keys must be unique')
      seen.add(name)
    }
  }

  function follow(alias: Alias): number {
    const target =
      anchors.get(alias.source) ??
      refuse(alias, 'is not valid YAML: an alias has no anchor. Put quotes around a value that starts with *')
    const size = sizes.get(target) ?? refuse(alias, 'has an alias inside the value that it stands for. Remove it')
    link(alias, target)
    aliasedValues += size
    return aliasedValues > maxAliasedValues ? tooMany(alias, maxAliasedValues) : size
  }

  /** The number of values in `node`, with its aliases written out. */
  function sizeOf(node: unknown): number {
    if (isAlias(node)) return follow(node)
    if (isPair(node)) {
      sizeOf(node.key)
      const size = sizeOf(node.value)
      if (isScalar(node.key) && node.key.source === '<<') mergedValues += size
      return mergedValues > MAX_MERGED_VALUES ? tooMany(node.key, MAX_MERGED_VALUES) : size
    }
    if (!isScalar(node) && !isCollection(node)) return 1
    if (node.anchor) anchors.set(node.anchor, node)
    if (isMap(node)) checkKeys(node)
    let size = 1
    if (isCollection(node)) for (const item of node.items) size += sizeOf(item)
    if (node.anchor) sizes.set(node, size)
    return size
  }

  sizeOf(root)
}
