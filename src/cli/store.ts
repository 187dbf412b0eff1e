import { databaseOf } from '../gateway/open.js'
import { openStore, type Store } from '../store/open.js'
import { type Config, inFile } from './config.js'

/** For commands that work on the store itself, and so also while the gateway is down. */
export async function withStore<Result>(
  config: Config,
  work: (store: Store) => Promise<Result>,
  { asItIs = true } = {},
) {
  const store = await inFile(config, openStore(databaseOf(config), { asItIs }))
  return work(store).finally(() => store.close())
}
