import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { signIn } from '../../console/support.js'
import { keyOf } from '../../ledger/support.js'
import { runCommand, startGateway } from '../../support/gateway.js'
import { newProject, source, success } from '../../support/project.js'
import { startWiki } from '../../support/wiki.js'
import { auditOf } from '../audit.js'

test('what passed by a passage, a reread or an own edit shows in explain, the console, the metrics and the proof', async () => {
  const wiki = await startWiki()
  const gateway = await startGateway({
    providers: { wiki: { ...wiki.entry, writable: true }, kb: { ...wiki.entry, match: 'passage' } },
  })
  const project = await newProject(gateway, wiki, { a: 'policy', b: 'order', c: 'one\ntwo' })
  const run = await project.newRun()
  const old = await run.step('old', ['a', 'b', { provider: 'kb', id: 'c', quote: 'two' }])
  project.shelf.put('a', 'new policy')
  project.shelf.put('c', 'zero\none\ntwo')
  const { step, decision: admitted } = success(await run.tryStart('turn', [old], { onChange: 'reread' }))
  await run.settle(success(await run.attempt(step.id, await run.items('a'))).attempt.id)
  await run.finish(step.id)
  const refund = await run.start('refund', [step.id], { consumer: 'tool' })
  const { mutation } = success(await project.post(`/steps/${refund}/mutations`, { sources: [source('b')] }))
  project.shelf.put('b', 'refunded')
  success(await project.post(`/mutations/${mutation.id}/end`))
  await run.finish(refund)
  const { decision } = success(await run.gate([refund]))

  const command = async (...args) => (await runCommand('source-recheck', args)).stdout
  const explained = await command('explain', decision.id, '--project', project.id, '--config', gateway.config)
  const page = async (id) =>
    (await (await signIn(gateway.url)).get(`/console/projects/${project.id}/decisions/${id}`)).text
  for (const text of [explained, await page(decision.id)]) {
    expect(text).toContain('kb/c has changed, but the lines that were used still stand in it.')
    expect(text).toContain('wiki/a has changed, but a later step has read it again.')
    expect(text).toContain('wiki/b has changed, but that was an agent')
  }
  expect(await page(admitted.id)).toContain('wiki/a has changed since it was read. The step must read it again.')

  const metrics = (await gateway.call('GET', '/metrics')).text
  expect(metrics).toContain(`excuses_total{project="${project.id}",by="own_edit"} 1`)
  expect(metrics).toContain(`notices_total{project="${project.id}",code="source_changed"} 1`)

  const file = join(gateway.dir, 'bundle.json')
  writeFileSync(file, (await project.get(`/steps/${refund}/proof`)).text)
  const verified = await command('verify', file, '--key', await keyOf(project))
  for (const words of [
    'rereads what has changed',
    'match: passage',
    'mutated   wiki:b',
    'passed by reread: wiki:a',
    'noticed: source_changed',
  ])
    expect(verified).toContain(words)
  expect((await auditOf(gateway)).findings).toEqual([])
})
