import { EventEmitter } from 'node:events'
import { buffer } from 'node:stream/consumers'
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node'
import { expect, onTestFinished, test, vi } from 'vitest'
import { readTracingSettings } from '../../../src/server/telemetry/environment.js'
import { tracingFor } from '../../../src/server/telemetry/spans.js'
import { listen } from '../../extension/support/reading.js'
import { ADMIN_KEY, spawnGateway, startGateway } from '../../support/gateway.js'
import { newProject } from '../../support/project.js'
import { startWiki } from '../../support/wiki.js'

const [TRACE, CALLER] = ['4bf92f3577b34da6a3ce929d0e0e4736', '00f067aa0ba902b7']

/** A denied gate inside the caller's trace. Returns the headers that the provider got for it. */
async function tracedGate(start: (setup: any) => Promise<any>, setup: object = {}, more = {}) {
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
    ...more,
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

async function startCollector() {
  const received: Buffer[] = []
  const { url } = await listen(async (request, response) => {
    if (request.url === '/v1/traces') received.push(await buffer(request))
    response.end()
  })
  return { received, env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_BSP_SCHEDULE_DELAY: '600000' } }
}

test('serve sends its spans to an OTLP endpoint, the last ones as it stops', async () => {
  const { received, env } = await startCollector()
  const { gateway, passedOn } = await tracedGate(spawnGateway, { env: { ...env, OTEL_SERVICE_NAME: 'gate-eu' } })
  expect(passedOn.traceparent).toContain(TRACE)
  expect((await gateway.stop()).status).toBe(0)
  for (const part of [Buffer.from(TRACE, 'hex'), 'provider recheck', 'source_changed', 'gate-eu'])
    expect(Buffer.concat(received).includes(part)).toBe(true)
})

test('serve sends JSON, and follows B3 headers alone, if the variables say so', async () => {
  const { received, env } = await startCollector()
  const asked = { ...env, OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json', OTEL_PROPAGATORS: 'b3multi' }
  const trace = 'b3'.repeat(16)
  const { gateway, passedOn } = await tracedGate(spawnGateway, { env: asked }, { b3: `${trace}-${CALLER}-1` })
  expect([passedOn['x-b3-traceid'], passedOn.traceparent]).toEqual([trace, undefined])
  await gateway.stop()
  const { spans } = JSON.parse(String(received[0])).resourceSpans[0].scopeSpans[0]
  expect(spans).toContainEqual(expect.objectContaining({ traceId: trace, name: 'provider recheck' }))
})

test('serve prints its spans if asked, and only warns of a protocol that it lacks', async () => {
  const { received, env } = await startCollector()
  const asked = { ...env, OTEL_TRACES_EXPORTER: 'console,otlp', OTEL_EXPORTER_OTLP_PROTOCOL: 'grpc' }
  const { status, stdout, stderr } = await (await tracedGate(spawnGateway, { env: asked })).gateway.stop()
  expect([status, received]).toEqual([0, []])
  expect(stdout).toContain(TRACE)
  expect(stderr).toMatch(/"level":"warn".*OTEL_EXPORTER_OTLP_PROTOCOL is grpc/)
})

const ENDPOINT = { EXPORTER_OTLP_ENDPOINT: 'http://127.0.0.1:1' }
const USUAL = { otlp: { isJson: false }, toConsole: false, propagators: ['tracecontext', 'baggage'] }

test.each([
  [{}, undefined],
  [{ PROPAGATORS: 'b3', TRACES_EXPORTER: '' }, undefined],
  [{ ...ENDPOINT, SDK_DISABLED: 'TRUE' }, undefined],
  [{ ...ENDPOINT, TRACES_EXPORTER: 'None' }, undefined],
  [
    { ...ENDPOINT, TRACES_EXPORTER: 'console' },
    { otlp: undefined, toConsole: true },
  ],
  [{ TRACES_EXPORTER: 'otlp' }, { otlp: { endpoint: new URL('http://localhost:4318') } }],
  [{ ...ENDPOINT, PROPAGATORS: 'none' }, { propagators: [] }],
  [{ ...ENDPOINT, EXPORTER_OTLP_PROTOCOL: 'grpc', EXPORTER_OTLP_TRACES_PROTOCOL: 'http/protobuf' }, USUAL],
  [{ ...ENDPOINT, PROPAGATORS: 'B3, xray,b3' }, { propagators: ['b3'] }, '"xray" is ignored'],
  [{ ...ENDPOINT, PROPAGATORS: 'jaeger' }, USUAL, '"jaeger" is ignored'],
  [{ ...ENDPOINT, SDK_DISABLED: '1' }, USUAL, 'OTEL_SDK_DISABLED is ignored'],
  [{ ...ENDPOINT, EXPORTER_OTLP_PROTOCOL: 'udp' }, USUAL, 'PROTOCOL is ignored'],
  [{ TRACES_EXPORTER: 'zipkin' }, undefined, '"zipkin" is ignored'],
  [{ EXPORTER_OTLP_ENDPOINT: 'localhost:4318' }, undefined, 'must be a URL'],
] as any[][])('the variables %j are obeyed, or are a warning', (variables, expected, ...warned) => {
  onTestFinished(() => void vi.unstubAllEnvs())
  for (const [name, value] of Object.entries<string>(variables)) vi.stubEnv(`OTEL_${name}`, value)
  const warnings: string[] = []
  expect({ settings: readTracingSettings((warning) => warnings.push(warning)) }).toMatchObject({ settings: expected })
  expect(warnings).toEqual(warned.map((words) => expect.stringContaining(words)))
})
