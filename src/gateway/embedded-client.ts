import type { Hono } from 'hono'
import { type Client, connect } from '../client/index.js'
import { sha256 } from '../protocol/digest.js'
import { newSecret } from '../runmgr/admin/keys.js'
import type { Services } from '../server/services.js'

const URL_IN_PROCESS = 'http://gateway.invalid'

/** Clients that call the same routes as remote ones do, without a socket. Their key never leaves the process. */
export function embeddedClient(app: Hono, services: Services): (options?: { project?: string }) => Client {
  const key = newSecret()
  services.adminKeyHashes.add(sha256(key))

  return ({ project = 'default' } = {}) => {
    let exists = project === 'default'

    // In process there is no admin to create the project beforehand.
    async function fetch(request: Request): Promise<Response> {
      if (!exists) {
        const { headers, signal } = request
        const url = `${URL_IN_PROCESS}/v1/projects/${encodeURIComponent(project)}`
        const created = await app.fetch(new Request(url, { method: 'PUT', headers, signal }))
        if (!created.ok) return created
        exists = true
      }
      return app.fetch(request)
    }

    return connect({ url: URL_IN_PROCESS, key, project, fetch })
  }
}
