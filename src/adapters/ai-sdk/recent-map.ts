const MAX_ENTRIES = 10_000

/** A map that forgets its oldest entries. */
export class RecentMap<Value> extends Map<string, Value> {
  override set(key: string, value: Value): this {
    this.delete(key)
    for (const oldest of this.keys()) if (this.size < MAX_ENTRIES || !this.delete(oldest)) break
    return super.set(key, value)
  }
}
