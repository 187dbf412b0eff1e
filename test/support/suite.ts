import { beforeAll, describe } from 'vitest'
import { startGateway } from './gateway.js'
import { newProject } from './project.js'
import { stores } from './scratch.js'
import { startWiki } from './wiki.js'

type Pages = Parameters<typeof newProject>[2]

async function open(store: (typeof stores)[number], settings: object) {
  const wiki = await startWiki()
  const providers = {
    wiki: { ...wiki.entry, writable: true },
    feed: { ...wiki.entry, match: 'access' },
    kb: { ...wiki.entry, match: 'passage' },
    paged: { ...wiki.entry, batchSize: 2 },
  }
  const gateway = await startGateway({ store, providers, ...settings })
  return async (pages?: Pages) => {
    const project = await newProject(gateway, wiki, pages)
    return { gateway, wiki, project, shelf: project.shelf, run: await project.newRun() }
  }
}

export type World = Awaited<ReturnType<Awaited<ReturnType<typeof open>>>>

/**
 * Runs one suite on SQLite and on Postgres. `world()` gives a new project with a run of alice's. The providers
 * `wiki` (writable), `feed` (match: access), `kb` (match: passage) and `paged` (batchSize: 2) all serve its shelf.
 */
export function onBothStores(title: string, suite: (world: (pages?: Pages) => Promise<World>) => void, settings = {}) {
  describe.each(stores)(`${title}, on %s`, (store) => {
    let world: (pages?: Pages) => Promise<World>
    beforeAll(async () => {
      world = await open(store, settings)
    })
    suite((pages) => world(pages))
  })
}
