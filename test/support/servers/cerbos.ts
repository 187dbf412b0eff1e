import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { serverDir } from '../programs.js'
import { answersOk, runServer, unusedPorts } from './process.js'

/** Cerbos with one policy file. Changes to it hold once `setPolicy` returns. */
export async function startCerbos(policy: string) {
  const [http, grpc] = await unusedPorts(2)
  const url = `http://127.0.0.1:${http}`
  const config = {
    server: {
      httpListenAddr: `127.0.0.1:${http}`,
      grpcListenAddr: `127.0.0.1:${grpc}`,
      adminAPI: { enabled: true },
    },
    storage: { driver: 'disk', disk: { directory: 'policies', watchForChanges: false } },
    telemetry: { disabled: true },
  }
  const dir = serverDir({ 'cerbos.yaml': JSON.stringify(config), 'policies/document.yaml': policy })
  const server = await runServer('cerbos', ['server', '--config=cerbos.yaml'], dir, () =>
    answersOk(`${url}/_cerbos/health`),
  )

  async function setPolicy(text: string) {
    writeFileSync(join(dir, 'policies/document.yaml'), text)
    // The login is the one that Cerbos documents as its default.
    const headers = { authorization: `Basic ${btoa('cerbos:cerbosAdmin')}` }
    const reply = await fetch(`${url}/admin/store/reload?wait=true`, { headers })
    if (!reply.ok) throw new Error(`Cerbos did not reload: ${await reply.text()}`)
  }
  return { url, setPolicy, ...server }
}
