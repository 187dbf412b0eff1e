import { AsyncLocalStorage } from 'node:async_hooks'
import { context, propagation, ROOT_CONTEXT, trace } from '@opentelemetry/api'
import { expect, test } from 'vitest'
import { listen, openOne } from './support/reading.js'

// The least of an SDK: spans that are kept, a context that follows promises, and a propagator.
const spans: any[] = []
const contexts = new AsyncLocalStorage<any>()

function startSpan(name: string, { attributes }: any) {
  const span: any = { name, attributes, id: `span-${spans.length}`, isRecording: () => true, setStatus: () => span }
  span.setAttribute = (key: string, value: string) => Object.assign(attributes, { [key]: value }) && span
  span.end = () => Object.assign(span, { hasEnded: true })
  spans.push(span)
  return span
}

trace.setGlobalTracerProvider({ getTracer: () => ({ startSpan }) } as any)
context.setGlobalContextManager({
  active: () => contexts.getStore() ?? ROOT_CONTEXT,
  with: (active: any, task: any) => contexts.run(active, task),
} as any)
propagation.setGlobalPropagator({
  inject: (active: any, headers: any) => Object.assign(headers, { traceparent: (trace.getSpan(active) as any).id }),
} as any)

test.each(['http', 'web'])('%s: a request has a span that names no actor or source, and passes it on', async (type) => {
  const received: unknown[] = []
  const { url } = await listen(({ headers }, response) => {
    received.push(headers.traceparent)
    response.destroy()
  })
  await (await openOne({ type, url })).see(['secret-id'])
  const span = spans.at(-1)
  expect(received).toEqual([span.id])
  expect(span).toMatchObject({ name: 'provider recheck', hasEnded: true })
  expect(span.attributes).toEqual({
    'source_recheck.provider': 'p',
    'source_recheck.sources': 1,
    'error.type': 'provider_unavailable',
  })
})

test('mcp: the trace context reaches the server in a header and in _meta', async () => {
  const { url } = await listen(async (request, response) => {
    if (request.method !== 'POST') return response.writeHead(405).end()
    const { id, method, params } = JSON.parse(Buffer.concat(await request.toArray()).toString())
    if (id === undefined) return response.writeHead(202).end()
    const text = `${request.headers.traceparent} ${params._meta?.traceparent}`
    const greeting = { ...params, capabilities: { resources: {} }, serverInfo: params.clientInfo }
    const result = method === 'initialize' ? greeting : { contents: [{ uri: params.uri, text }] }
    response.writeHead(200, { 'content-type': 'application/json' }).end(JSON.stringify({ jsonrpc: '2.0', id, result }))
  })
  const [text] = await (await openOne({ type: 'mcp', url })).see(['note:///a'])
  expect(text).toBe(`${spans.at(-1).id} ${spans.at(-1).id}`)
})
