import { EventEmitter, once } from 'node:events'
import { createServer } from 'node:http'
import { buffer } from 'node:stream/consumers'
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node'
import { expect, test } from 'vitest'
import { tracingFor } from '../../../src/server/telemetry/spans.js'
import { ADMIN_KEY, spawnGateway, startGateway } from '../../support/gateway.js'
import { newProject } from '../../support/project.js'
import { atEnd } from '../../support/scratch.js'
import { startWiki } from '../../support/wiki.js'

const [TRACE, CALLER] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7']

/** A denied gate inside the caller's trace. Returns the headers that the provider got for it. */
async function tracedGate(start: (setup: any) => Promise<any>, setup: object = {}) {
  const wiki = await startWiki()
  const gateway = await start({ providers: { wiki: wiki.entry }, ...setup })
  const project = await newProject(gateway, wiki, { 'secret.md': 'one' })
  const run = await project.newRun('secret-agent')
  await run.step('policy', ['secret.md'])
  await project.get('/impact?provider=wiki&id=secret.md')
  project.shelf.put('secret.md', 'two')
  let passedOn: any
  project.shelf.intercept = (_, response) => {
    passedOn = response.req.headers
  }
  const headers = {
    authorization: `Bearer ${ADMIN_KEY}`,
    traceparent: `00-${TRACE}-${CALLER}-01`,
    baggage: 'goal=secret',
  }
  await fetch(`${gateway.url}${project.path}/runs/${run.id}/gate`, { method: 'POST', headers, body: '{"uses":"all"}' })
  return { gateway, passedOn }
}

test("a handler is left as it is without an SDK; with one, the caller's trace goes on to the provider", async () => {
  const handler: any = () => {}
  expect(tracingFor(new EventEmitter() as any)({} as any, handler)).toBe(handler)

  const exporter = new InMemorySpanExporter()
  new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register()
  const { passedOn } = await tracedGate(startGateway)
  const spans = exporter.getFinishedSpans()
  const [provider, request, ...others] = spans.filter((span) => span.spanContext().traceId === TRACE)
  expect([provider!.name, request!.name, others]).toEqual([
    'provider recheck',
    'POST /v1/projects/{project}/runs/{run}/gate',
    [],
  ])
  expect(request!.parentSpanContext!.spanId).toBe(CALLER)
  expect(provider!.parentSpanContext!.spanId).toBe(request!.spanContext().spanId)
  expect(passedOn.traceparent).toBe(`00-${TRACE}-${provider!.spanContext().spanId}-01`)
  expect(passedOn.baggage).toBeUndefined()
  expect(request!.attributes).toMatchObject({
    'http.response.status_code': 409,
    'source_recheck.verdict': 'deny',
    'source_recheck.reasons': ['source_changed'],
  })
  expect(JSON.stringify(spans.map(({ name, attributes, events }) => [name, attributes, events]))).not.toContain(
    'secret',
  )
})

test('serve sends its spans to an OTLP endpoint, the last ones as it stops', async () => {
  const received: Buffer[] = []
  const collector = createServer(async (request, response) => {
    if (request.url === '/v1/traces') received.push(await buffer(request))
    response.end()
  })
  await once(collector.listen(0, '127.0.0.1'), 'listening')
  atEnd(() => collector.close().closeAllConnections())
  const endpoint = `http://127.0.0.1:${(collector.address() as any).port}`
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: endpoint, OTEL_BSP_SCHEDULE_DELAY: '600000', OTEL_SERVICE_NAME: 'gate-eu' }
  const { gateway, passedOn } = await tracedGate(spawnGateway, { env })
  expect(passedOn.traceparent).toContain(TRACE)
  expect((await gateway.stop()).status).toBe(0)
  for (const part of [Buffer.from(TRACE, 'hex'), 'provider recheck', 'source_changed', 'gate-eu'])
    expect(Buffer.concat(received).includes(part)).toBe(true)
})

test('serve refuses an endpoint or a protocol that would lose the spans', async () => {
  await expect(spawnGateway({ env: { OTEL_EXPORTER_OTLP_ENDPOINT: 'localhost:4318' } })).rejects.toThrow(
    'must be a URL',
  )
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:1', OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }
  await expect(spawnGateway({ env })).rejects.toThrow('must be http/protobuf')
})
