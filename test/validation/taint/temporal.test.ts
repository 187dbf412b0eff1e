// Random workflows on a real server, whose activities fail, are retried and go on from their heartbeats.
import { setImmediate as nextTurn } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { activityInfo, heartbeat } from '@temporalio/activity'
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { currentStep, denialOf, gateInterceptor } from '../../../src/adapters/temporal/index.js'
import { hasTemporal, startTemporal } from '../../adapters/support/temporal.js'
import { atEnd } from '../../support/scratch.js'
import { patience, runs } from '../settings.js'
import { anyFault, anySource, callModel, openMarked, withoutOld } from './marked.js'

const anyMove = fc.record({
  do: fc.constantFrom('read', 'resolve', 'inner error', 'heartbeat', 'heartbeat', 'call', 'strike'),
  source: anySource,
})
const anyCall = fc.record({
  how: fc.constantFrom('plain', 'plain', 'with options', 'local', 'child'),
  passing: fc.constantFrom('handle', 'derived', 'nested', 'inside input'),
  // Each try but the last fails.
  tries: fc.array(fc.array(anyMove, { minLength: 1, maxLength: 4 }), { minLength: 1, maxLength: 3 }),
})
const anyProgram = fc.record({ repairs: fc.boolean(), calls: fc.array(anyCall, { minLength: 1, maxLength: 2 }) })

/** A draft from `a`, which is then struck, and calls that reread. */
const anyRereadingProgram = anyProgram.map(({ repairs, calls }) => ({
  repairs,
  calls: [
    {
      how: 'plain',
      passing: 'handle',
      tries: [
        [
          { do: 'read', source: 'a' },
          { do: 'strike', source: 'a' },
        ],
      ],
    },
    ...calls.map((call) => ({
      ...call,
      rereads: call.how !== 'child',
      tries: call.tries.map((moves) => [...moves, { do: 'call', source: 'a' }]),
    })),
  ],
}))

function activitiesOn({ client, sourcesOf }) {
  async function quoteInError(ref) {
    const run = await client.run({ actor: 'alice' })
    const quoting = run.step('inner', { uses: [] }, async (step) => Promise.reject((await step.read(ref)).text))
    return quoting.catch((error) => (typeof error === 'string' ? error : Promise.reject(error)))
  }
  const working = (rereads: boolean) => async (id: string, tries: any[], given: unknown) => {
    let isTold = false
    const [sources, step, { attempt, heartbeatDetails }] = [sourcesOf(id), currentStep(), activityInfo()]
    const text = [JSON.stringify(given), ...(heartbeatDetails ?? [])]
    for (const { do: move, source } of tries[attempt - 1] ?? []) {
      const ref = sources.ref(source)
      if (move === 'read') text.push((await step.read(ref)).text!)
      if (move === 'resolve') text.push(...(await step.resolve({ sources: [ref] })).items.map((item) => item.text))
      if (move === 'inner error') text.push(await quoteInError(ref))
      if (move === 'heartbeat') await nextTurn(heartbeat([...text]))
      if (move === 'strike') sources.strike()
      if (move === 'call') isTold = await callModel(sources, step, text, rereads)
    }
    if (attempt < tries.length) throw new Error('Busy.')
    return isTold ? withoutOld(text) : text
  }
  return {
    work: working(false),
    revise: working(true),
    strike: async (id: string) => sourcesOf(id).strike(),
    // Its gate always begins after the strike.
    publish: async (id: string, text: unknown) => sourcesOf(id).watch('an effect')(text),
  }
}

// Without Temporal, test/adapters/temporal.test.ts says that these were left out, and fails in CI.
test.skipIf(!hasTemporal)(
  'no old marker reaches a model or an effect, and with nothing changed nothing is denied',
  patience,
  async () => {
    const [temporal, marked] = await Promise.all([startTemporal(), openMarked()])
    Runtime.install({ logger: new DefaultLogger('ERROR') })
    const connection = await NativeConnection.connect({ address: temporal.address })
    const worker = await Worker.create({
      connection,
      taskQueue: 'taint',
      workflowsPath: fileURLToPath(new URL('temporal-workflow.mjs', import.meta.url)),
      activities: activitiesOn(marked),
      interceptors: { activity: [gateInterceptor({ client: marked.client, except: ['strike'] })] },
    })
    atEnd(() => connection.close())

    let reread = 0
    async function play(program, fault?: string) {
      const sources = marked.newSources(fault)
      const options = {
        taskQueue: 'taint',
        workflowId: sources.id,
        args: [sources.id, program],
        workflowExecutionTimeout: 90_000,
      }
      const denial = await temporal.client.workflow
        .execute('program', options)
        .catch((error) => denialOf(error) ?? Promise.reject(error))
      reread += sources.rereadCount
      return { leaks: sources.leaks, denied: denial?.decision.reasons }
    }

    let stopped = 0
    // Side by side, since the server takes up to a second for each retry.
    const batches = fc.array(
      fc.tuple(fc.oneof({ arbitrary: anyProgram, weight: 2 }, { arbitrary: anyRereadingProgram, weight: 1 }), anyFault),
      { minLength: 10, maxLength: 10 },
    )
    const property = fc.asyncProperty(batches, async (batch) => {
      const playing = batch.map(async ([program, fault]) => {
        const [control, struck] = await Promise.all([play(program), play(program, fault)])
        expect({ denied: control.denied, leaks: struck.leaks }, JSON.stringify([program, fault])).toEqual({
          denied: undefined,
          leaks: [],
        })
        if (struck.denied) stopped++
      })
      await Promise.all(playing)
    })
    await worker.runUntil(fc.assert(property, { ...runs(4), endOnFailure: true }))
    expect(stopped).toBeGreaterThan(0)
    expect(reread).toBeGreaterThan(0)
  },
)
