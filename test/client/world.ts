import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect } from 'vitest'
import { connect } from '#built/client/index.js'
import { createGateway } from '#built/index.js'
import { ADMIN_KEY, startGateway } from '../support/gateway.js'
import { atEnd, scratchDir } from '../support/scratch.js'
import { startWiki } from '../support/wiki.js'

export const kinds = ['embedded', 'remote'] as const

export const doc = (id: string) => ({ provider: 'docs', id })

/** Matches a denial that has this reason. */
export const because = (code: string) => ({
  code: 'denied',
  decision: { reasons: expect.arrayContaining([expect.objectContaining({ code })]) },
})

async function open(kind: (typeof kinds)[number]) {
  const [wiki, root] = [await startWiki(), scratchDir()]
  const providers = { docs: wiki.entry, code: { type: 'files', root, writable: true } }
  if (kind === 'remote') return { wiki, root, server: await startGateway({ providers }) }
  const embedded = await createGateway({ database: ':memory:', providers })
  atEnd(embedded.close)
  return { wiki, root, embedded }
}

/** One gateway for a file of tests. Each call of the result gives a new project with the sources `a` and `b`. */
export function worlds(kind: (typeof kinds)[number]) {
  let opening: ReturnType<typeof open> | undefined
  return async () => {
    opening ??= open(kind)
    const { wiki, root, server, embedded } = await opening
    const project = randomUUID()
    const setMode = (mode: string) => server?.call('PUT', `/v1/projects/${project}`, { mode })
    await setMode('enforce')
    const connection = { url: server?.url, key: ADMIN_KEY, project }
    const connectAgain = (options = {}) => connect({ ...connection, ...options })
    const client = embedded?.client({ project }) ?? connectAgain()

    const shelf = wiki.shelf(project)
    shelf.put('a', 'alpha')
    shelf.put('b', 'beta')
    const file = { source: { provider: 'code', id: project }, path: join(root, project) }
    writeFileSync(file.path, 'first')

    const run = await client.run({ actor: 'alice' })
    const summarise = (id: string, output: unknown = id) =>
      run.step(id, { uses: [] }, async (step) => step.call({ prompt: (await step.read(doc(id))).text }, () => output))
    const statuses = async () => Object.fromEntries((await run.steps()).map(({ name, status }) => [name, status]))
    return { client, connection, connectAgain, setMode, run, shelf, file, summarise, statuses }
  }
}
