import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker'
import { beforeAll, beforeEach, describe, expect, test } from 'vitest'
import { currentStep, denialOf, gated, gateInterceptor, input, withRepair } from '../../src/adapters/temporal/index.js'
import { assertTemporalSupported } from '../../src/adapters/temporal/version.js'
import { ADMIN_KEY, startGateway } from '../support/gateway.js'
import { example, NEW_REPLY, newDesk, newGatedDesk, OLD_REPLY } from './support/desk.js'
import { HOW_TO_GET_TEMPORAL, hasTemporal, startTemporal } from './support/temporal.js'

const support = (name: string) => fileURLToPath(new URL(`support/${name}`, import.meta.url))
const patience = { timeout: 40_000, interval: 100 }

if (!hasTemporal && process.env.CI === 'true') {
  test('the Temporal CLI is installed', () => expect.fail(HOW_TO_GET_TEMPORAL))
} else if (!hasTemporal) {
  // Not through console, which some reporters hide for a file that passes.
  process.stderr.write(`\nLEFT OUT: the tests on a Temporal server. ${HOW_TO_GET_TEMPORAL}\n\n`)
}

test('the version that is tested is supported, and older and later major versions are not', () => {
  for (const version of [undefined, '1.27.0', '1.100.0']) assertTemporalSupported(version)
  for (const version of ['1.8.6', '1.26.9', '2.0.0']) {
    expect(() => assertTemporalSupported(version)).toThrow(`^1.27.0, but @temporalio/common@${version} is installed`)
  }
})

test('a worker with no interceptor fails the workflow', async () => {
  await expect(gated({ echo: async (value: string) => value }, { actor: 'alice' }).echo(input('a'))).rejects.toThrow(
    'gateInterceptor',
  )
})

test('an activity whose result is not JSON data is not retried, since it has had its effect', async () => {
  const { client } = await newGatedDesk()
  const context: any = { info: { activityType: 'publish', activityId: '1', attempt: 1 } }
  const task: any = { args: [{ sourceRecheck: { actor: 'alice' }, args: [] }] }
  const executing = gateInterceptor({ client })(context).inbound!.execute!(task, async () => new Response('sent'))
  await expect(executing).rejects.toMatchObject({ nonRetryable: true, message: expect.stringContaining('publish ran') })
})

/** Runs one try of an activity through the interceptor. `saved` gets the details of its heartbeats. */
function tryOf(client, body: (context: any) => unknown, info: object = {}, saved: unknown[] = []) {
  const context: any = {
    info: { activityType: 'work', activityId: '1', attempt: 1, ...info },
    heartbeat: (details) => saved.push(details),
  }
  const task: any = { args: [{ sourceRecheck: { actor: 'alice' }, args: [] }] }
  return gateInterceptor({ client })(context).inbound!.execute!(task, async () => body(context))
}

const refunds = { provider: 'docs', id: 'refunds.md' }

test.each([new Uint8Array([1]), Buffer.from('a'), { file: [new Uint8Array([1])] }])(
  'bytes are refused, not mangled: %j',
  async (bytes) => {
    const { client } = await newGatedDesk()
    const refusal = { type: 'TypeError', nonRetryable: true, message: expect.stringContaining('base64') }
    await expect(tryOf(client, () => bytes)).rejects.toMatchObject(refusal)
    expect(() => input(bytes)).toThrow(expect.objectContaining(refusal))
  },
)

describe('a try that goes on from a heartbeat', () => {
  test('has the candidates of one that never ended, also after a reset of the count', async () => {
    const { client, change } = await newGatedDesk()
    const saved: unknown[] = []
    const hanging = async (context) => {
      context.heartbeat((await currentStep().resolve({ sources: [refunds] })).items[0]!.text)
      await new Promise(() => {})
    }
    void tryOf(client, hanging, {}, saved)
    await expect.poll(() => saved).toEqual(['Refunds take 30 days.'])
    const goOn = () => tryOf(client, ({ info }) => info.heartbeatDetails, { heartbeatDetails: saved[0] })
    expect(await goOn()).toMatchObject({ value: saved[0] })
    change()
    await expect(goOn()).rejects.toMatchObject({ nonRetryable: true, message: 'Denied: source_changed.' })
  })

  test('is denied if no earlier try is known', async () => {
    const { client } = await newGatedDesk()
    await expect(tryOf(client, expect.unreachable, { attempt: 2, heartbeatDetails: 'text' })).rejects.toThrow(
      'provenance_unknown',
    )
  })

  test('gets no details whose sources could not be recorded', async () => {
    const { client, change } = await newGatedDesk()
    const saved: unknown[] = []
    const work = async (context) => {
      const { items } = await currentStep().resolve({ sources: [refunds] })
      change()
      context.heartbeat(items[0]!.text)
    }
    await expect(tryOf(client, work, {}, saved)).rejects.toThrow('source_changed')
    expect(saved).toEqual([])
  })
})

describe('a heartbeat', () => {
  test('with no details always goes out, and records no candidate', async () => {
    const { client, change } = await newGatedDesk()
    const saved: unknown[] = []
    const work = async (context) => {
      await currentStep().resolve({ sources: [refunds] })
      change()
      context.heartbeat()
      return currentStep().call({ prompt: 'p', included: [] }, () => 'answer')
    }
    expect(await tryOf(client, work, {}, saved)).toMatchObject({ value: 'answer' })
    expect(saved).toEqual([undefined])
  })

  test('has its details as they were, without what was added while it was held', async () => {
    const { client } = await newGatedDesk()
    const saved: unknown[] = []
    const work = (context) => {
      const progress = { pages: ['first'] }
      context.heartbeat(progress)
      progress.pages.push('not yet recorded')
    }
    await tryOf(client, work, {}, saved)
    expect(saved).toEqual([{ pages: ['first'] }])
  })
})

describe('an activity that is listed in once', () => {
  /** Runs `body` under withRepair, and answers with how often `refund` ran and how it all ended. */
  async function repairing(refund: (desk) => unknown, body: (activities, desk) => Promise<unknown>) {
    const desk = await newGatedDesk()
    let [refunded, scheduled] = [0, 0]
    const through = (activityType: string, work: () => unknown) => (envelope) => {
      const context: any = { info: { activityType, activityId: `${++scheduled}`, attempt: 1 } }
      const task: any = { args: [envelope] }
      return gateInterceptor({ client: desk.client })(context).inbound!.execute!(task, async () => work())
    }
    const activities = {
      read: through('read', async () => (await currentStep().read(refunds)).text),
      echo: through('echo', () => 'echoed'),
      refund: through('refund', () => ++refunded && refund(desk)),
    }
    const end = await withRepair(activities, { actor: 'alice', once: ['refund'] }, (each) => body(each, desk)).then(
      () => 'done',
      (error) => denialOf(error)?.decision.reasons[0]?.code ?? error,
    )
    return { refunded, end }
  }
  const deniedOnce = async ({ read, echo }, { change }) => {
    const text = await read()
    change()
    return echo(text)
  }
  const paid = () => 'paid'
  const stopped = { refunded: 1, end: 'source_changed' }

  test('does not run again if it was denied after its effect', async () => {
    const refund = async ({ change }) => {
      await currentStep().read(refunds)
      change()
      return currentStep().call({ prompt: 'Write a receipt.' }, () => 'paid')
    }
    expect(await repairing(refund, ({ refund }) => refund())).toEqual(stopped)
  })

  test('does not run again if it failed midway', async () => {
    const body = (activities, desk) => activities.refund().catch(() => deniedOnce(activities, desk))
    expect(await repairing(() => Promise.reject(new Error('No reply.')), body)).toMatchObject({ refunded: 1 })
  })

  test('does not run again with other arguments', async () => {
    const body = (activities, desk) =>
      activities.refund(input(crypto.randomUUID())).then(() => deniedOnce(activities, desk))
    expect(await repairing(paid, body)).toEqual(stopped)
  })

  test('is repaired if it was denied before it began, beside a call that has completed', async () => {
    const body = async ({ read, refund }, { change }) => {
      await refund(input('first'))
      const text = await read()
      change()
      return refund(text)
    }
    expect(await repairing(paid, body)).toEqual({ refunded: 2, end: 'done' })
  })
})

describe.skipIf(!hasTemporal)('on a Temporal server', { timeout: 180_000 }, () => {
  let temporal: Awaited<ReturnType<typeof startTemporal>>
  beforeAll(async () => {
    temporal = await startTemporal()
  })

  test('the example, on a new worker, repairs after a change and stops after a withdrawal', async () => {
    const desk = newDesk({ TEMPORAL_ADDRESS: temporal.address })
    const main = (status: number, ...args: string[]) =>
      desk.exits(status, process.execPath, example('temporal/main.mjs'), ...args)
    const startWorker = () => desk.start(process.execPath, example('temporal/worker.mjs'))

    const first = startWorker()
    const shown = await Promise.all([main(0, 'start', 'changed'), main(0, 'start', 'withdrawn')])
    expect(shown.flat()).toEqual([`approve? ${OLD_REPLY}`, `approve? ${OLD_REPLY}`])
    await first.kill()
    desk.change()
    const second = startWorker()
    expect(await main(0, 'approve', 'changed')).toEqual([`approve? ${NEW_REPLY}`])
    expect(desk.published()).toBeNull()
    await main(0, 'approve', 'changed')
    expect(desk.published()).toBe(NEW_REPLY)

    desk.change('Refunds take 30 days.')
    desk.withdraw()
    expect(await main(3, 'approve', 'withdrawn')).toEqual(['denied: source_forbidden refunds.md'])
    await second.kill()
    expect(second.lines()).toEqual(['summarised refunds', 'published'])
  })

  describe('the interceptor', () => {
    const env = { TEMPORAL_ADDRESS: '', GATEWAY_URL: '', GATEWAY_KEY: ADMIN_KEY }
    const desk = newDesk(env)
    const startWorker = () => desk.start(process.execPath, support('temporal-worker.mjs'))
    const start = (type: string, ...args: unknown[]) =>
      temporal.client.workflow.start(type, { taskQueue: 'tests', workflowId: `a/${crypto.randomUUID()}`, args })
    const runCase = async (...args: unknown[]) => (await start('runCase', ...args)).result()
    let gateway: Awaited<ReturnType<typeof startGateway>>
    let worker: ReturnType<typeof startWorker>

    beforeAll(async () => {
      gateway = await startGateway({ providers: desk.providers })
      Object.assign(env, { TEMPORAL_ADDRESS: temporal.address, GATEWAY_URL: gateway.url })
      const workflowsPath = support('temporal-workflows.mjs')
      const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('ERROR') })
      writeFileSync(join(desk.dir, 'bundle.js'), code)
      worker = startWorker()
    })
    beforeEach(() => {
      desk.change('Refunds take 30 days.')
      desk.restore()
    })

    test('a try that was killed is discarded, and its name is not ambiguous; control: with no gate stale text goes out', async () => {
      const control = await start('control')
      const isRead = async () =>
        (await control.fetchHistory()).events?.some((event) => event.activityTaskCompletedEventAttributes)
      await expect.poll(isRead, patience).toBe(true)
      const crashing = await start('crashing')
      await worker.ended
      worker = startWorker()
      const { value, step } = await crashing.result()
      const get = async (path: string) => (await gateway.call('GET', `/v1/projects/default${path}`)).body
      const { run } = (await get(`/steps/${step}`)).step
      const { steps } = await get(`/runs/${run}/steps`)
      expect(value).toBe('Refunds take 30 days.')
      expect(steps.map(({ name, status }) => `${name} ${status}`)).toEqual([
        'dieOnce#1 discarded',
        'dieOnce#1 succeeded',
        'echo#2 succeeded',
      ])
      const uses = [{ name: 'dieOnce#1', outputSha256: steps[1].outputSha256 }]
      expect((await gateway.call('POST', `/v1/projects/default/runs/${run}/gate`, { uses })).status).toBe(200)

      desk.change()
      desk.withdraw()
      await control.signal('approve')
      await control.result()
      expect(desk.published()).toBe('Refunds take 30 days.')
    })

    test.each([
      [['bare'], 'provenance_unknown'],
      [['nestedBare'], 'provenance_unknown'],
      [['edited'], 'output_mismatch'],
      [['otherActor'], 'source_forbidden'],
      [['derived', true], 'source_changed'],
      [['insideInput'], 'source_changed'],
    ])('%j is a final denial: %s', async (args, code) => {
      const error = await runCase(...args).catch((error) => error)
      expect(denialOf(error)).toMatchObject({ retryable: false, decision: { reasons: [{ code }] } })
      expect(error.cause.cause).toMatchObject({ nonRetryable: true, message: `Denied: ${code}.` })
    })

    test('an activity gets plain values', async () => {
      expect((await runCase('derived')).value).toEqual({ subject: 'Re: Refunds take 30 days.', rest: [null] })
    })

    test('an activity that is called around the gate does not run', async () => {
      await expect(runCase('ungated')).rejects.toMatchObject({ cause: { cause: { type: 'SourceRecheckUngated' } } })
    })

    test('Temporal retries through an outage', async () => {
      desk.outage()
      const before = worker.lines().length
      const result = runCase('outage')
      await expect.poll(() => worker.lines().slice(before), patience).toContain('read 2')
      desk.restore()
      expect((await result).value).toBe('Refunds take 30 days.')
    })

    test('executeWithOptions passes its options on, and the gate', async () => {
      const { value } = await runCase('withOptions')
      expect(value).toEqual(['Refunds take 30 days.', 'chosen-id'])
    })

    test('a repair does not repeat an activity that is listed in once', async () => {
      const before = worker.lines().length
      const error = await runCase('restless', ['read']).catch((error) => error)
      expect(denialOf(error)?.decision.reasons).toMatchObject([{ code: 'source_changed' }])
      expect(worker.lines().slice(before)).toEqual(['read 1'])
    })

    test('repairs are bounded', async () => {
      const before = worker.lines().length
      const error = await runCase('restless').catch((error) => error)
      expect(denialOf(error)?.decision.reasons).toMatchObject([{ code: 'source_changed' }])
      expect(worker.lines().slice(before)).toEqual(['read 1', 'read 1', 'read 1'])
    })
  })
})
