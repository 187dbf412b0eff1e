// Run once for each release that adds a migration or a fact: writes test/fixtures/stores/VERSION, a small store with
// every kind of record, and the answers that later releases must still give. Needs pg_dump.
import { execFileSync } from 'node:child_process'
import { copyFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { Rig } from '../bench/support/rig.mjs'
import { loadConfig } from '../dist/src/cli/config.js'
import { startServer } from '../dist/src/cli/serve.js'
import { sha256 } from '../dist/src/protocol/digest.js'

const P = '/v1/projects/default'
const target = join('test/fixtures/stores', JSON.parse(readFileSync('package.json', 'utf8')).version)
if (existsSync(target)) throw new Error(`${target} exists, and a released fixture never changes.`)

const sources = {
  'kept.md': 'Größe 😀',
  'edited.md': 'before',
  'own.md': 'before',
  'revoked.md': 'text',
  'lines.md': 'one\ntwo\n',
  'mutated.md': 'before',
  'reread.md': 'before',
}
const doc = (id) => ({ provider: 'docs', id })
const settings = {
  providers: {
    docs: { type: 'files', root: 'sources', writable: true },
    passages: { type: 'files', root: 'sources', match: 'passage' },
  },
  killSwitch: { burst: 9, windowMs: 1000, ratio: 1 },
}

async function fill(call, save) {
  const post = (path, body = {}) => call('POST', P + path, body)
  async function step(run, id, uses, work = () => {}, more = {}) {
    await post(`/runs/${run}/steps`, { id, name: `${id}\t"é"`, uses, ...more })
    await work(`/steps/${id}`)
    await post(`/steps/${id}/finish`, { outcome: 'succeeded', outputSha256: sha256(id), cites: [doc('kept.md')] })
  }
  const reading = (id) => (path) => post(`${path}/read`, { sources: [doc(id)] })
  for (const id of ['old', 'chat', 'ended', 'halted', 'erased'])
    await post('/runs', { id, actor: `${id}-actor`, labels: { note: 'é' } })
  await step('old', 'outdated', [])
  await post('/epoch')
  await step('chat', 'discarded', [], reading('edited.md'))
  await post('/runs/chat/discard', { steps: ['discarded'] })
  await step('chat', 'prompted', 'all', async (path) => {
    const { items } = await post('/runs/chat/resolve', { sources: [{ ...doc('kept.md'), quote: '😀' }] })
    await post(`${path}/attempts`, {
      id: 'attempt',
      promptSha256: sha256(''),
      model: 'model',
      included: items,
      offered: [doc('own.md')],
    })
    await post('/attempts/attempt/evidence', doc('kept.md'))
    await post('/attempts/attempt/evidence', doc('own.md'))
    await post('/attempts/attempt/settle', { delivery: 'responded' })
  })
  await step('chat', 'writer', 'all', (path) =>
    post(`${path}/writes`, { source: doc('own.md'), sourceHash: sha256('after') }),
  )
  await step('chat', 'quoting', [], (path) =>
    post(`${path}/read`, { sources: [{ provider: 'passages', id: 'lines.md', quote: 'two' }] }),
  )
  save('lines.md', 'zero\none\ntwo\n')
  await step('chat', 'mutating', [], async (path) => {
    await reading('mutated.md')(path)
    const { mutation } = await post(`${path}/mutations`, { sources: [doc('mutated.md')] })
    save('mutated.md', 'after')
    await post(`/mutations/${mutation.id}/end`)
  })
  await post('/runs', { id: 'turns', actor: 'chat-actor' })
  await step('turns', 'overtaken', [], reading('reread.md'))
  save('reread.md', 'after')
  await post('/runs/turns/filter', { uses: [{ step: 'overtaken' }] })
  const rereading = async (path) => {
    const { items } = await reading('reread.md')(path)
    await post(`${path}/attempts`, { id: 'again', promptSha256: sha256(''), included: items })
    await post('/attempts/again/settle', { delivery: 'responded' })
  }
  await step('turns', 'rereading', [{ step: 'overtaken' }], rereading, { onChange: 'reread' })
  await step('chat', 'shown', [], reading('kept.md'), { audience: ['member', 'erased-actor'] })
  await step('ended', 'stale', [], reading('edited.md'))
  await step('ended', 'revoked', [], reading('revoked.md'))
  await step('ended', 'unbound', [], (path) => post(`${path}/attempts`, { promptSha256: sha256(''), included: [] }))
  await step('halted', 'halted', [])
  await step('erased', 'memory', [])
  await step('ended', 'orphan', [], () => post('/runs/ended/gate', { step: 'orphan', uses: [{ step: 'memory' }] }))
  await call('PUT', P, { mode: 'observe', enforce: ['source_forbidden'] })
  await step('ended', 'observed', [{ step: 'nobody' }])
  await call('PUT', P, { mode: 'enforce' })
  await post('/runs/ended/steps', { id: 'cut', name: 'cut', uses: [] })
  for (const path of ['/runs/ended/end', '/runs/halted/halt']) await post(path)
  await post('/revocations', { source: doc('revoked.md') })
  await call('DELETE', `${P}/revocations/${(await post('/revocations', { actor: 'mallory' })).revocation.id}`)
  await call('DELETE', `/v1/keys/${(await call('POST', '/v1/keys', { role: 'viewer' })).id}`)
  await post('/erase', { actor: 'erased-actor' })
  for (const id of ['own.md', 'edited.md']) save(id, 'after')
}

async function recordAnswers(call) {
  const { key } = await call('POST', '/v1/keys', { role: 'engine', projects: ['default'] })
  const gates = {}
  const records = {}
  const paths = ['', '/runs', '/revocations', '/attempts/attempt', '/impact?provider=docs&id=kept.md']
  for (const { id } of (await call('GET', `${P}/runs`)).runs) {
    paths.push(`/runs/${id}/steps`)
    for (const step of (await call('GET', `${P}/runs/${id}/steps`)).steps) {
      const { decision } = await call('POST', `${P}/runs/chat/gate`, { uses: [{ step: step.id }] })
      gates[step.id] = decision.reasons.map(({ code }) => code)
    }
  }
  const checkpoint = await call('GET', `${P}/ledger/checkpoint`)
  const incidents = `/incidents?since=2020-01-01T00:00:00Z&until=${new Date().toISOString()}`
  for (const path of [...paths, '/decisions', incidents, '/ledger/keys']) records[path] = await call('GET', P + path)
  return { settings, key, gates, records, checkpoint, bundle: await call('GET', `${P}/steps/writer/proof`) }
}

await Rig.use(async (rig) => {
  const dir = rig.folder()
  const save = (id, text) => writeFileSync(join(target, 'sources', id), text)
  mkdirSync(join(target, 'sources'), { recursive: true })
  for (const [id, text] of Object.entries(sources)) save(id, text)
  const config = { ...loadConfigOf(dir), baseDir: target }
  process.env.SOURCE_RECHECK_ADMIN_KEY = 'admin'
  const server = await startServer(config)
  async function call(method, path, body) {
    const reply = await fetch(server.url + path, {
      method,
      headers: { authorization: 'Bearer admin' },
      body: JSON.stringify(body),
    })
    if (!reply.ok && reply.status !== 409) throw new Error(`${path}: ${await reply.text()}`)
    return reply.headers.get('content-type')?.includes('json') ? reply.json() : reply.text()
  }
  await fill(call, save)
  writeFileSync(join(target, 'answers.json'), `${JSON.stringify(await recordAnswers(call))}\n`)
  await server.close()

  const url = await rig.database('postgres')
  execFileSync(process.execPath, [
    'dist/migrate/main.js',
    'migrate',
    '--source',
    config.database,
    '--target',
    url,
    '--migration-id',
    'fixture',
  ])
  const dump = execFileSync('pg_dump', ['--no-owner', '--no-privileges', '--inserts', url], { encoding: 'utf8' })
  writeFileSync(join(target, 'postgres.sql'), dump.replace(/^(--|\\|SET ).*\n/gm, ''))
  copyFileSync(config.database, join(target, 'store.db'))
})

function loadConfigOf(dir) {
  writeFileSync(join(dir, 'config.json'), JSON.stringify({ ...settings, listen: 0, database: join(dir, 'store.db') }))
  return loadConfig(join(dir, 'config.json'))
}
