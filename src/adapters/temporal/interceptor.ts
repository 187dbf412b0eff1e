import { ApplicationFailure } from '@temporalio/common'
import type { ActivityInterceptorsFactory } from '@temporalio/worker'
import { hashValue, inStep, isRefused, type RefusedError } from '../../client/adapter.js'
import { type Client, type DeniedError, type Handle, isDenied, type Run } from '../../client/index.js'
import { assertBindable, unwrap } from './arguments.js'
import { type Context, recordBeforeHeartbeats, takeOverFromEarlierTries } from './tries.js'
import { assertTemporalSupported } from './version.js'
import { DENIED, type Denial, type Envelope, isEnvelope, type People } from './wire.js'

export interface InterceptorOptions {
  client: Client
  /** Activities that run as they are, with no gate and no step. */
  except?: readonly string[]
}

function runOf(client: Client, { info, cancellationSignal: signal }: Context, actor: string): Promise<Run> {
  const { runId, workflowId } = info.workflowExecution ?? { runId: info.activityId, workflowId: '' }
  // A run has one actor, and a workflow may act for several.
  const id = `${runId}:${hashValue(actor).slice(0, 16)}`
  return client.run({ id, actor, labels: { workflowId }, signal })
}

function failureOf({ message, retryable, decision }: DeniedError, repair: Pick<Denial, 'drop' | 'neverRan'>) {
  const denial: Denial = { code: 'denied', retryable, decision, ...repair }
  return ApplicationFailure.create({ message, type: DENIED, nonRetryable: !retryable, details: [denial] })
}

const peopleOf = ({ sourceRecheck }: Envelope): People =>
  'people' in sourceRecheck ? sourceRecheck.people : sourceRecheck

async function runStep(run: Run, context: Context, envelope: Envelope, body: (args: unknown[]) => unknown) {
  const { activityType, activityId } = context.info
  const found: Handle[] = []
  const args = envelope.args.map((argument, index) => unwrap(argument, `argument-${index + 1}`, found))
  const name = `${activityType}#${activityId}`
  const uses = [...found, ...(await takeOverFromEarlierTries(run, context, name))]
  const step = await run.start(name, {
    uses,
    audience: peopleOf(envelope).audience,
    onChange: envelope.sourceRecheck.onChange,
  })
  const heartbeatsSent = recordBeforeHeartbeats(context, step)
  try {
    const result = await inStep(step, () => body(args)).finally(heartbeatsSent)
    assertBindable(result, activityType)
    return await step.finish(result)
  } catch (error) {
    await step.fail()
    throw error
  }
}

async function execute(client: Client, context: Context, envelope: Envelope, body: (args: unknown[]) => unknown) {
  const { repairs } = envelope.sourceRecheck
  const run = await runOf(client, context, peopleOf(envelope).actor)
  let neverRan = context.info.attempt === 1
  try {
    return await runStep(run, context, envelope, (args) => {
      neverRan = false
      return body(args)
    })
  } catch (error) {
    if (!repairs || !isDenied(error) || error.retryable) throw error
    throw failureOf(error, { drop: (await run.repair(error)).drop, neverRan })
  }
}

/** Trying again can't mend a malformed request. A wrong key can be mended, and a closed step is this try's alone. */
const isHopeless = (error: unknown): error is RefusedError =>
  isRefused(error) && ['invalid_request', 'too_large', 'receipt_rejected'].includes(error.code)

/** For a worker's `interceptors.activity`. Each try of an activity passes the gate, and is a step of its own. */
export function gateInterceptor({ client, except = [] }: InterceptorOptions): ActivityInterceptorsFactory {
  assertTemporalSupported()
  if (typeof client?.run !== 'function') throw new TypeError('`client` must be a source-recheck client.')
  if (!Array.isArray(except)) throw new TypeError('`except` must be a list of activity names.')
  return (context) => ({
    inbound: {
      async execute(input, next) {
        const { activityType } = context.info
        const [envelope] = input.args
        if (!isEnvelope(envelope)) {
          if (except.includes(activityType)) return next(input)
          const message = `${activityType} was called with no gate. Call it through gated(), or list it in \`except\`.`
          throw ApplicationFailure.nonRetryable(message, 'SourceRecheckUngated')
        }
        try {
          return await execute(client, context, envelope, (args) => next({ ...input, args }))
        } catch (error) {
          if (isDenied(error)) throw failureOf(error, { drop: [] })
          throw isHopeless(error) ? ApplicationFailure.nonRetryable(error.message, error.code) : error
        }
      },
    },
  })
}
