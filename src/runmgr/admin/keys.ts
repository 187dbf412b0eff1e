import { randomBytes } from 'node:crypto'
import { sha256 } from '../../protocol/digest.js'
import { Problem } from '../../protocol/errors.js'
import { KEYS_LEDGER } from '../../protocol/facts.js'
import type { Parsed } from '../../protocol/requests.js'
import type { Key, Reply } from '../../protocol/types.js'
import type { Store } from '../../store/open.js'
import { selectKeyByHash, selectKeyById, selectKeys, selectUnlimitedAdmin } from '../../store/queries/keys.js'
import { bySeq, readPage } from '../../store/queries/page.js'
import type { Row } from '../../store/tables.js'
import { newUid } from '../../store/uid.js'
import { timeText } from '../request/views.js'

/** Who makes a request. */
export type Principal = Omit<Key, 'createdAt'>

const principalOf = ({ id, role, projects }: Pick<Row<'apiKeys'>, 'id' | 'role' | 'projects'>): Principal => ({
  id,
  role,
  projects: projects === null ? undefined : (JSON.parse(projects) as string[]),
})

/** 256 random bits, so a plain hash of it is safe to store. */
export const newSecret = (): string => `srk_${randomBytes(32).toString('base64url')}`

/** Read afresh each time, so that a deleted key stops working on every replica at once. */
export async function findKey(store: Store, keySha256: string): Promise<Principal | undefined> {
  const [row] = await selectKeyByHash(store.reader, { hash: keySha256 })
  return row && principalOf(row)
}

export const hashOfKey = async (store: Store, id: string): Promise<string | undefined> =>
  (await selectKeyById(store.reader, { id }))[0]?.keySha256

export const hasAdminKey = async (store: Store): Promise<boolean> =>
  (await selectUnlimitedAdmin(store.reader, {})).length > 0

export function createKey(
  store: Store,
  { role, projects }: Parsed<'key'>,
  key = newSecret(),
): Promise<Reply<'newKey'>> {
  const id = `key_${newUid()}`
  return store.write({
    project: KEYS_LEDGER,
    exclusive: true,
    plan: async () => ({
      facts: [{ kind: 'key.created', id, keySha256: sha256(key), role, projects }],
      result: { id, key },
    }),
  })
}

export const deleteKey = (store: Store, id: string): Promise<void> =>
  store.write({
    project: KEYS_LEDGER,
    exclusive: true,
    async plan(tx) {
      if ((await selectKeyById(tx, { id })).length === 0) throw new Problem('not_found', 'No key has that id.')
      return { facts: [{ kind: 'key.deleted', id }], result: undefined }
    },
  })

export async function listKeys(store: Store, page: Parsed<'page'>): Promise<Reply<'keys'>> {
  const { entries, next } = await readPage(
    page,
    (window) => selectKeys(store.reader, window),
    bySeq,
    (row) => ({ ...principalOf(row), createdAt: timeText(row.createdAt) }),
  )
  return { keys: entries, next }
}
