import { EventEmitter, once } from 'node:events'
import { expect, test } from 'vitest'
import { outcome, success } from '../../support/project.js'
import { stores } from '../../support/scratch.js'
import { startCluster } from './support/cluster.js'
import { eventually, trial, trialTime, untilSeenOnBoth } from './support/trial.js'

test.for(stores)('callers disconnect, on %s', trialTime, async (store) => {
  await trial(await startCluster({ store, deadlineMs: 3000 }), async (load) => {
    const { project, traffic } = load
    // On each replica two callers wait for their source, and the second leaves. Both get a good reply once the gateway
    // has hung up on the second's read. If it did so only at the deadline, the first's deadline has passed too.
    const run = await project.newRun()
    project.shelf.put('a', 'first page')
    const uses = [{ step: await run.step('draft', ['a']) }]
    const usual = project.shelf.intercept!
    for (const [index, replica] of load.cluster.replicas.entries()) {
      const caller = new AbortController()
      const reads = new EventEmitter()
      project.gateway = replica
      project.shelf.intercept = async (reply, response, request) => {
        if (request.run !== run.id) return usual(reply, response, request)
        const hungUp = once(reads, 'hang-up')
        reads.emit('read', response)
        await hungUp
      }
      const start = (id: string, init?: object) => run.post('/steps', { id, name: 'next', uses }, init)
      const stays = start(`stayed-${index}`)
      await once(reads, 'read')
      const leaves = expect(start(`left-${index}`, caller)).rejects.toThrow()
      const [response] = await once(reads, 'read')
      caller.abort()
      await Promise.all([leaves, once(response, 'close')])
      reads.emit('hang-up')
      expect(outcome(await stays)).toBe('allow')
    }
    const denials = async () =>
      success(await project.get('/decisions?limit=1000')).decisions.filter(
        (decision) => decision.run === run.id && decision.verdict === 'deny',
      )
    await expect.poll(denials, { ...eventually, interval: 200 }).toHaveLength(2)
    for (const id of ['left-0', 'left-1']) expect(outcome(await project.get(`/steps/${id}`))).toBe('not_found')

    // Then everybody leaves, at any moment of a request.
    let count = 0
    traffic.patienceMs = () => 1 + (count++ % 40)
    await untilSeenOnBoth(load, ['no_answer'], { count: 25 })
    traffic.patienceMs = undefined
  })
})
