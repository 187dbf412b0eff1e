import { type Client, ProtocolError, SdkHttpError } from '@modelcontextprotocol/client'
import { untilAborted } from '../../../runtime/deadline.js'
import { Semaphore } from '../../../runtime/semaphore.js'
import { isPlainPath } from '../../access/paths.js'
import type { EntryOf } from '../../config.js'
import {
  type DriverContext,
  type Outcome,
  outcomes,
  type Place,
  type ProviderDriver,
  ProviderError,
  sourceTooLarge,
  unavailable,
} from '../../driver.js'
import type { RecheckRequest } from '../../provider.js'
import type { Failure } from '../../reader.js'
import { withFormerRevision } from '../../reading/digest.js'
import { readReply } from '../../reading/reply.js'
import type { Connection, Session } from './connection.js'
import { Connections } from './connections.js'
import { Refusals } from './refusals.js'
import { type Part, resourceContent, toolContent } from './results.js'
import { type Call, currentCall } from './transport.js'

/** Over HTTP there is room for every member of the largest audience. */
const CALLS_AT_ONCE = { stdio: 32, http: 128 }

/** How a restarted server answers a session that it does not know. */
const isSessionLost = (error: unknown) => error instanceof SdkHttpError && [400, 404].includes(error.status)

/** The SDK parses whole messages, so this runs in a child process. */
export function openMcp(entry: EntryOf<'mcp'>, place: Place): ProviderDriver {
  const { tool, argument = '', prefix = '' } = entry
  const connections = new Connections(entry, place)
  const refusals = new Refusals(entry)
  const slots = new Semaphore(CALLS_AT_ONCE[entry.url ? 'http' : 'stdio'])
  const retries = new Semaphore(1)

  async function ask(client: Client, id: string, _meta: Record<string, string>, signal: AbortSignal) {
    const target = prefix + id
    try {
      if (!tool) {
        const result = await client.readResource({ uri: target, _meta }, { signal, cacheMode: 'bypass' })
        return refusals.orContent(resourceContent(result))
      }
      const result = await client.callTool({ name: tool, arguments: { [argument]: target }, _meta }, { signal })
      return result.isError ? refusals.ofToolResult(result, id) : refusals.orContent(toolContent(result, target))
    } catch (error) {
      if (error instanceof ProtocolError) return refusals.ofProtocolError(error, id)
      throw error
    }
  }

  async function call(
    connection: Connection,
    session: Session,
    id: string,
    request: RecheckRequest,
    context: DriverContext,
  ): Promise<Part | Failure> {
    const current: Call = { controller: new AbortController(), traceHeaders: context.traceHeaders, isTooLarge: false }
    const meta = {
      ...current.traceHeaders,
      'source-recheck/actor': request.actor,
      'source-recheck/project': request.project,
    }
    const abort = () => {
      current.controller.abort()
      void connection.dropIfSilent(session)
    }
    context.signal.throwIfAborted()
    context.signal.addEventListener('abort', abort)
    session.calls.add(current)
    try {
      return await currentCall.run(current, ask, session.client, id, meta, current.controller.signal)
    } catch (error) {
      if (current.isTooLarge) return sourceTooLarge
      if (isSessionLost(error)) connection.drop(session)
      throw error
    } finally {
      session.calls.delete(current)
      context.signal.removeEventListener('abort', abort)
    }
  }

  async function read(source: RecheckRequest['sources'][number], request: RecheckRequest, context: DriverContext) {
    const { id } = source
    if (prefix && (!isPlainPath(id) || /\\|%(2e|2f|5c)|\p{Cc}/iu.test(id))) return outcomes.forbidden
    const overLimit = context.admit(0)
    if (overLimit) return overLimit
    const part = await connections.use(request, context.token, async (connection) => {
      // One actor's slow handshake must not keep the slots of all.
      const connect = () => untilAborted(connection.session(), context.signal)
      const session = await connect()
      return call(connection, session, id, request, context).catch(async (error) => {
        if (!session.isClosed) throw error
        // One at a time, so that a source which brought the server down takes no other with it.
        return retries.run(context.signal, async () => call(connection, await connect(), id, request, context))
      })
    })
    if ('ok' in part) return part
    const [reading] = await readReply({ sources: [{ id, status: 'ok', ...part }] }, [source], context)
    return withFormerRevision(reading ?? outcomes.unavailable)
  }

  return {
    recheck: (request, context) =>
      Promise.all(
        request.sources.map(
          (source): Promise<Outcome> => slots.run(context.signal, () => read(source, request, context)),
        ),
      ).catch((error) => {
        throw error instanceof ProviderError ? error : unavailable('The MCP server failed.', 'See its own log.')
      }),
    close: () => connections.close(),
  }
}
