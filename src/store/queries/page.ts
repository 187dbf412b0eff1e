export interface Window {
  after: number
  limit: number
}

export interface Page<Entry> {
  entries: Entry[]
  next: string | null
}

/** Reads one row more than asked for, to tell whether a next page exists. */
export async function readPage<Row, Entry>(
  { cursor, limit }: { cursor?: string | undefined; limit: number },
  load: (window: Window) => Promise<Row[]>,
  positionOf: (row: Row) => number,
  show: (row: Row) => Entry,
): Promise<Page<Entry>> {
  const rows = await load({ after: Number(cursor ?? 0), limit: limit + 1 })
  const last = rows.length > limit ? rows[limit - 1] : undefined
  return { entries: rows.slice(0, limit).map(show), next: last ? String(positionOf(last)) : null }
}

export const bySeq = ({ seq }: { seq: number }): number => seq
