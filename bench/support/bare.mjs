// What a gate is measured against: the same provider call and the same hashing, with no key, store or log.
import { hash } from 'node:crypto'
import { serve } from '@hono/node-server'
import { Hono } from 'hono'
import { Pool } from 'undici'

const [providerUrl, ...ids] = process.argv.slice(2)
const provider = new Pool(providerUrl)

const app = new Hono().post('/*', async (context) => {
  await context.req.json()
  const asked = { project: 'default', actor: 'alice', run: 'run', sources: ids.map((id) => ({ id, content: true })) }
  const { body } = await provider.request({
    method: 'POST',
    path: '/recheck',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify(asked),
  })
  const hashes = (await body.json()).sources.map(({ text }) => hash('sha256', text))
  return context.json({ decision: { verdict: 'allow', checkedSources: hashes.length } })
})

serve({ fetch: app.fetch, hostname: '127.0.0.1', port: 0 }, ({ port }) => process.send(`http://127.0.0.1:${port}`))
