// What S3 documents that it can answer, from a mock. s3-seaweedfs.test.ts has a real server.
import { brotliCompressSync, gzipSync } from 'node:zlib'
import { afterEach, beforeEach, describe, expect, test, vi } from 'vitest'
import { readinessOf } from '../../src/extension/checks/readiness.js'
import { providersSchema } from '../../src/extension/config.js'
import { bucketOf } from '../../src/extension/providers/s3/bucket.js'
import { firstMistake, pathText } from '../../src/protocol/issues.js'
import { fileOf } from './rights/support.js'
import { flood, listen, MIB, openOne } from './support/reading.js'
import type { Reply } from './support/site.js'

beforeEach(() => {
  for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined)
})
afterEach(() => {
  vi.unstubAllEnvs()
  vi.useRealTimers()
})

const keys = { accessKeyId: 'gateway', secretAccessKey: 'SECRET' }
const entryOf = (settings: object): any => providersSchema.parse({ p: { type: 's3', bucket: 'docs', ...settings } }).p

const error = (status: number, code: string, headers = {}): Reply => ({
  status,
  headers: { 'content-type': 'application/xml', ...headers },
  body: `<?xml version="1.0" encoding="UTF-8"?>\n<Error><Code>${code}</Code><Message>SECRET</Message></Error>`,
})

async function openBucket(reply: Reply | ((response: any, request: any) => void), settings = {}) {
  const requests: any[] = []
  const { url } = await listen((request, response) => {
    requests.push(request)
    if (typeof reply === 'function') return reply(response, request)
    const { status = 200, headers, body = '' } = reply
    response.writeHead(status, { 'content-length': Buffer.byteLength(body), ...headers }).end(body)
  })
  const entry = { type: 's3', bucket: 'docs', endpoint: url, ...keys, ...settings }
  return { ...(await openOne(entry)), entry, requests }
}

describe('replies', () => {
  test.each<[string, Reply, string, string]>([
    ['a missing key', error(404, 'NoSuchKey'), 'source_missing', 'source_missing'],
    ['a delete marker', error(404, 'NoSuchKey', { 'x-amz-delete-marker': 'true' }), 'source_missing', 'source_missing'],
    ['an archived object', error(403, 'InvalidObjectState'), 'source_unreadable', 'ok'],
    ['a key that is too long', error(400, 'KeyTooLongError'), 'source_unreadable', 'source_unreadable'],
    ['a range of an empty object', error(416, 'InvalidRange'), 'provider_unavailable', 'ok'],
    ['a part of an object', { status: 206, body: 'a' }, 'provider_unavailable', 'ok'],
    ['gzip', { headers: { 'content-encoding': 'gzip' }, body: gzipSync('text') }, 'text', 'ok'],
    ['Brotli', { headers: { 'content-encoding': 'br' }, body: brotliCompressSync('text') }, 'text', 'ok'],
    ['aws-chunked', { headers: { 'content-encoding': 'gzip,aws-chunked' }, body: gzipSync('text') }, 'text', 'ok'],
    ['a charset as the encoding', { headers: { 'content-encoding': 'UTF-8' }, body: 'text' }, 'text', 'ok'],
    ['plain text called gzip', { headers: { 'content-encoding': 'gzip' }, body: 'text' }, 'source_unreadable', 'ok'],
    [
      'plain text called Brotli',
      { headers: { 'content-encoding': 'br' }, body: 'plain text' },
      'source_unreadable',
      'ok',
    ],
    [
      'a gzip bomb',
      { headers: { 'content-encoding': 'gzip' }, body: gzipSync(Buffer.alloc(17 * MIB)) },
      'limit_exceeded',
      'ok',
    ],
    [
      'an error document as an object',
      { body: '<Error><Code>NoSuchKey</Code>' },
      '<Error><Code>NoSuchKey</Code>',
      'ok',
    ],
  ])('%s', async (_, reply, withContent, without) => {
    const { see } = await openBucket(reply)
    expect([...(await see(['a'])), ...(await see(['a'], { content: false }))]).toEqual([withContent, without])
  })

  test.each<[string, Reply, string]>([
    ['no right of the gateway, or a missing key without ListBucket', error(403, 'AccessDenied'), 's3:ListBucket'],
    ['no bucket', error(404, 'NoSuchBucket'), 'Correct "bucket"'],
    ['an unknown key id', error(403, 'InvalidAccessKeyId'), 'Correct "accessKeyId"'],
    ['a wrong secret', error(403, 'SignatureDoesNotMatch'), 'Correct "accessKeyId"'],
    ['an expired session', error(400, 'ExpiredToken'), 'has expired'],
    ['clock skew', error(403, 'RequestTimeTooSkewed'), 'Set the clock'],
    ['a disabled account', error(403, 'AllAccessDisabled'), 'AllAccessDisabled'],
    ['a disabled KMS key', error(400, 'KMS.DisabledException'), 'Enable the key'],
    ['another region', error(301, 'PermanentRedirect', { 'x-amz-bucket-region': 'eu-west-1' }), 'to eu-west-1'],
    ['a signature for another region', error(400, 'AuthorizationHeaderMalformed'), 'Correct "region"'],
    ['a new bucket', error(307, 'TemporaryRedirect', { location: '/docs/elsewhere' }), 'Correct "region"'],
    ['SlowDown', error(503, 'SlowDown'), 'rate limit'],
    ['an internal error', error(500, 'InternalError'), 'status 500'],
    ['NoSuchKey with the status of an outage', error(500, 'NoSuchKey'), 'status 500'],
    ["a proxy's 404", { status: 404, body: '<h1>Not Found</h1>' }, 'that of an S3 API'],
    ["a proxy's 403", { status: 403 }, 'that of an S3 API'],
    ["a cache's object", { headers: { 'x-cache': 'Hit from cloudfront', age: '30' } }, 'past the cache'],
    ["a cache's 404", error(404, 'NoSuchKey', { age: '300' }), 'past the cache'],
  ])('%s is an outage, and doctor gives the fix', async (_, reply, fix) => {
    const { read, entry, requests } = await openBucket(reply)
    const readings = [...(await read(['a'])), ...(await read(['a'], { content: false }))]
    expect(readings.map(({ code }) => code)).toEqual(['provider_unavailable', 'provider_unavailable'])
    expect(new Set(requests.map(({ url }) => url))).toEqual(new Set(['/docs/a']))
    const place = { name: 'p', baseDir: '.' }
    const { problems } = await readinessOf(entryOf(entry), place, { actor: 'doctor', deadlineMs: 30_000 })
    expect(problems).toEqual([expect.stringContaining(fix)])
    expect(JSON.stringify([readings, problems])).not.toContain('SECRET')
  })

  test('a denial without credentials says that there are none', async () => {
    const { read } = await openBucket(error(403, 'AccessDenied'), {
      accessKeyId: undefined,
      secretAccessKey: undefined,
    })
    expect(await read(['a'])).toMatchObject([
      { code: 'provider_unavailable', detail: expect.stringContaining('no credentials') },
    ])
  })

  test('one denied key leaves the answers for the others', async () => {
    const { see } = await openBucket((response, { url }) =>
      url === '/docs/a' ? response.end('text') : response.writeHead(403).end(error(403, 'AccessDenied').body),
    )
    expect(await see(['a', 'b'])).toEqual(['text', 'provider_unavailable'])
  })

  test('a server that asks for a pause gets it', async () => {
    const { read, requests } = await openBucket(error(503, 'SlowDown', { 'retry-after': '50' }))
    for (const id of ['a', 'b']) expect((await read([id]))[0].retryAfterMs).toBeGreaterThan(0)
    expect(requests).toHaveLength(1)
  })

  test.each([{}, { 'content-encoding': 'gzip' }])('a body that is cut short is an outage: %j', async (headers) => {
    const { see } = await openBucket((response) =>
      response
        .writeHead(200, { 'content-length': 100, ...headers })
        .write(gzipSync('text').subarray(0, 12), () => response.destroy()),
    )
    expect(await see(['a'])).toEqual(['provider_unavailable'])
  })

  test.each([
    [200, 'limit_exceeded'],
    [404, 'provider_unavailable'],
  ])('a %d without end is given up', async (status, code) => {
    const { see } = await openBucket((response) => flood(response.writeHead(status), '<Error>', 'x'))
    expect(await see(['a'])).toEqual([code])
  })

  test('the ETag is not trusted', async () => {
    let text = 'first'
    const { read } = await openBucket((response) => response.writeHead(200, { etag: '"same"' }).end(text))
    const [before] = await read(['a'])
    text = 'firsT'
    expect((await read(['a']))[0].content.revision).not.toBe(before.content.revision)
  })

  test('an abort hangs up', async () => {
    const [controller, closed] = [new AbortController(), vi.fn()]
    const { see } = await openBucket((response) => response.on('close', closed) && controller.abort())
    expect(await see(['a'], { signal: controller.signal })).toEqual(['deadline_exceeded'])
    await vi.waitFor(() => expect(closed).toHaveBeenCalled(), 20_000)
  })
})

describe('addresses', () => {
  test('a key is sent as it is written, below the prefix', async () => {
    const { see, requests } = await openBucket({}, { prefix: 'my docs' })
    for (const id of ['a+b c', '100%', '%2e%2e/x', 'a?versionId=1#x', "é(*)'!"]) await see([id])
    expect(requests.map(({ url }) => url.replace('/docs/my%20docs/', ''))).toEqual([
      'a%2Bb%20c',
      '100%25',
      '%252e%252e/x',
      'a%3FversionId%3D1%23x',
      '%C3%A9%28%2A%29%27%21',
    ])
  })

  test('a key that a server could take for another is never sent', async () => {
    const { see, requests } = await openBucket({}, { prefix: 'public/' })
    const ids = ['../hr/pay', 'a/../../hr', './a', '.', 'a//b', '/a', 'a/', '..\\hr', 'a\0', '\ud800']
    expect([await see(ids), requests]).toEqual([ids.map(() => 'source_forbidden'), []])
  })

  test('with access, no other spelling gets round an exclusion', async () => {
    const { see, requests } = await openBucket({ body: 'text' }, { access: fileOf('alice: ["**", "!hr/**", "!pay"]') })
    const ids = ['hr/pay', 'pay?versionId=1', '%68r/pay', 'hr%2Fpay', 'hr%5cpay', 'a/../hr/pay', 'hr\\pay', '/hr/pay']
    expect([await see(ids), requests]).toEqual([ids.map(() => 'source_forbidden'), []])
    expect(await see(['100%', 'a%20b', 'hr?'])).toEqual(['text', 'text', 'text'])
  })

  // Only worked out: no request goes to these hosts.
  test.each([
    [{}, {}, 'https://docs.s3.us-east-1.amazonaws.com/a'],
    [{ region: 'cn-north-1' }, {}, 'https://docs.s3.cn-north-1.amazonaws.com.cn/a'],
    [{ bucket: 'a.b' }, { AWS_DEFAULT_REGION: 'eu-west-1' }, 'https://s3.eu-west-1.amazonaws.com/a.b/a'],
    [{ pathStyle: true, region: 'eu-west-2' }, { AWS_REGION: 'x' }, 'https://s3.eu-west-2.amazonaws.com/docs/a'],
    [{ endpoint: 'http://s3.test:9000/' }, { AWS_ENDPOINT_URL: 'http://other.test' }, 'http://s3.test:9000/docs/a'],
    [{ pathStyle: false }, { AWS_ENDPOINT_URL_S3: 'http://s3.test:9000' }, 'http://docs.s3.test:9000/a'],
  ])('%j with %j is %s', (settings, env, address) => {
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value as string)
    const { origin, pathOf } = bucketOf(entryOf(settings), 'p')
    expect(origin.origin + pathOf('a')).toBe(address)
  })

  test.each([
    [{ endpoint: 'http://127.0.0.1:9000', pathStyle: false }, {}, 'providers.p.pathStyle must be true'],
    [{ bucket: 'Docs', pathStyle: false }, {}, 'providers.p.pathStyle must be true'],
    [{}, { AWS_REGION: 'example.com/' }, 'AWS_REGION must be a region'],
    [{}, { AWS_ENDPOINT_URL: 'localhost' }, 'AWS_ENDPOINT_URL must be a URL'],
    [{}, { AWS_ACCESS_KEY_ID: 'a' }, 'Set both'],
  ])('%j with %j stops the start', (settings, env, message) => {
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value as string)
    expect(() => bucketOf(entryOf(settings), 'p')).toThrow(message)
  })

  test.each([
    [{ bucket: 's3://docs' }, 'p.bucket must be the name of a bucket'],
    [{ prefix: '/docs' }, 'p.prefix must be a folder'],
    [{ endpoint: 'https://s3.example.com/docs' }, 'p.endpoint must be only a host'],
    [{ accessKeyId: 'a' }, 'p.secretAccessKey is required'],
    [{ sessionToken: 'a' }, 'p.accessKeyId is required'],
  ])('%j: %s', (settings, expected) => {
    const { error } = providersSchema.safeParse({ p: { type: 's3', bucket: 'docs', ...settings } })
    const { path, message } = firstMistake(error!.issues)
    expect(`${pathText(path)} ${message}`).toContain(expected)
  })
})

test('credentials come from the configuration, else from the environment, else there are none', async () => {
  async function sentWith(settings: object) {
    const { see, requests } = await openBucket({}, settings)
    await see(['a'])
    const { authorization, 'x-amz-security-token': session } = requests[0].headers
    return [authorization?.match(/Credential=(\w+)/)[1], session]
  }
  const none = { accessKeyId: undefined, secretAccessKey: undefined }
  expect(await sentWith(none)).toEqual([undefined, undefined])
  for (const name of ['AWS_ACCESS_KEY_ID', 'AWS_SECRET_ACCESS_KEY', 'AWS_SESSION_TOKEN']) vi.stubEnv(name, name)
  expect(await sentWith(none)).toEqual(['AWS_ACCESS_KEY_ID', 'AWS_SESSION_TOKEN'])
  expect(await sentWith({})).toEqual(['gateway', undefined])
  expect(await sentWith({ sessionToken: 'own' })).toEqual(['gateway', 'own'])
})
