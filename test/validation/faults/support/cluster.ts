import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { runCommand, spawnGateway } from '../../../support/gateway.js'
import { scratchDatabase, scratchDir, type stores } from '../../../support/scratch.js'
import { startWiki } from '../../../support/wiki.js'

interface Setup {
  store?: (typeof stores)[number]
  database?: string
  /** How each replica reaches the database, if not directly. */
  routes?: string[]
  deadlineMs?: number
}

/** Two `serve` processes on one store. The short deadline is well below every time-out of the store. */
export async function startCluster({ store = 'sqlite', routes, deadlineMs = 1000, ...given }: Setup = {}) {
  const database = given.database ?? (await scratchDatabase(store))
  const wiki = await startWiki()
  const dir = scratchDir()
  const settings = { database, deadlineMs, providers: { wiki: wiki.entry }, ledger: { keyFile: join(dir, 'key') } }
  writeFileSync(join(dir, 'source-recheck.yaml'), JSON.stringify(settings))
  const spawn = (index: number) => spawnGateway({ ...settings, database: routes?.[index] ?? database })
  const replicas = await Promise.all([spawn(0), spawn(1)])
  return {
    database,
    deadlineMs,
    wiki,
    replicas,
    async replace(index: number) {
      replicas[index] = await spawn(index)
    },
    audit: () => runCommand('source-recheck', ['audit'], { cwd: dir }),
  }
}

export type Cluster = Awaited<ReturnType<typeof startCluster>>
