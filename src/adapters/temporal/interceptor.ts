import { ApplicationFailure } from '@temporalio/common'
import type { ActivityInterceptorsFactory } from '@temporalio/worker'
import { type DeniedError, isDenied, RefusedError } from '../../client/errors.js'
import { hashValue } from '../../client/hash.js'
import type { Client, Handle, Run } from '../../client/index.js'
import { inStep } from '../shared/current-step.js'
import { discardCrashed, isRecord, unknownHandle } from '../shared/steps.js'
import { DENIED, type Denial, type Envelope, isDerived, isEnvelope, isHandle } from './wire.js'

export interface InterceptorOptions {
  client: Client
  /** Activities that run as they are, with no gate and no step. */
  except?: readonly string[]
}

type Context = Parameters<ActivityInterceptorsFactory>[0]

/** The plain value of an argument. Adds the handles in it to `uses`, and an unknown one for each bare value. */
function unwrap(argument: unknown, place: string, uses: Handle[]): unknown {
  if (isHandle(argument) || isDerived(argument)) {
    uses.push(...(isHandle(argument) ? [argument] : argument.derivedFrom))
    return argument.value
  }
  if (Array.isArray(argument)) return argument.map((each) => unwrap(each, place, uses))
  if (isRecord(argument)) {
    return Object.fromEntries(Object.entries(argument).map(([key, each]) => [key, unwrap(each, place, uses)]))
  }
  if (argument !== undefined && argument !== null) uses.push(unknownHandle(place))
  return argument
}

function runOf(client: Client, { info, cancellationSignal: signal }: Context, actor: string): Promise<Run> {
  const { runId, workflowId } = info.workflowExecution ?? { runId: info.activityId, workflowId: '' }
  // A run has one actor, and a workflow may act for several.
  const id = `${runId}:${hashValue(actor).slice(0, 16)}`
  return client.run({ id, actor, labels: { workflowId }, signal })
}

function failureOf({ message, retryable, decision }: DeniedError, drop: string[]): ApplicationFailure {
  const denial: Denial = { code: 'denied', retryable, decision, drop }
  return ApplicationFailure.create({ message, type: DENIED, nonRetryable: !retryable, details: [denial] })
}

/** The activity has had its effect, and each retry would repeat it only to fail here again. */
function assertBindable(result: unknown, activityType: string): void {
  try {
    hashValue(result)
  } catch (error) {
    throw ApplicationFailure.nonRetryable(`${activityType} ran, but its result is not JSON data. ${error}`, 'TypeError')
  }
}

async function runStep(run: Run, { info }: Context, envelope: Envelope, body: (args: unknown[]) => unknown) {
  const found: Handle[] = []
  const args = envelope.args.map((argument, index) => unwrap(argument, `argument-${index + 1}`, found))
  const name = `${info.activityType}#${info.activityId}`
  // A local activity's count starts again when its worker is lost.
  if (info.attempt > 1 || info.isLocal) await discardCrashed(run, await run.steps(), name)
  const step = await run.start(name, { uses: found })
  try {
    const result = await inStep(step, () => body(args))
    assertBindable(result, info.activityType)
    return await step.finish(result)
  } catch (error) {
    await step.fail()
    throw error
  }
}

async function execute(client: Client, context: Context, envelope: Envelope, body: (args: unknown[]) => unknown) {
  const { actor, repairs } = envelope.sourceRecheck
  const run = await runOf(client, context, actor)
  try {
    return await runStep(run, context, envelope, body)
  } catch (error) {
    if (!repairs || !isDenied(error) || error.retryable) throw error
    throw failureOf(error, (await run.repair(error)).drop)
  }
}

/** Trying again can't mend a malformed request. A wrong key can be mended, and a closed step is this try's alone. */
const isHopeless = (error: unknown): error is RefusedError =>
  error instanceof RefusedError && ['invalid_request', 'too_large', 'receipt_rejected'].includes(error.code)

/** For a worker's `interceptors.activity`. Each try of an activity passes the gate, and is a step of its own. */
export function gateInterceptor({ client, except = [] }: InterceptorOptions): ActivityInterceptorsFactory {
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
          if (isDenied(error)) throw failureOf(error, [])
          throw isHopeless(error) ? ApplicationFailure.nonRetryable(error.message, error.code) : error
        }
      },
    },
  })
}
