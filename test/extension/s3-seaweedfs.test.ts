import { gzipSync } from 'node:zlib'
import { beforeAll, expect, test, vi } from 'vitest'
import { describeWith } from '../support/programs.js'
import { startSeaweedFs } from '../support/servers/seaweedfs.js'
import { openOne } from './support/reading.js'

describeWith(['weed'], 's3 against SeaweedFS', () => {
  let server: Awaited<ReturnType<typeof startSeaweedFs>>
  const open = (settings = {}) =>
    openOne({ type: 's3', endpoint: server.endpoint, bucket: 'docs', ...server.keysOf('reader'), ...settings })

  beforeAll(async () => {
    server = await startSeaweedFs()
    await server.put('hr/pay', 'pay')
  })

  test('each key is signed as the server expects, and names its own object', async () => {
    const ids = ['a+b', 'a b', 'a%20b', '100%', '%68r', 'hr', 'a?b=c&d#e', "(it's)*!", '文/😀', '..a', ' a ', '~;,=@$:']
    for (const id of ids) await server.put(`odd keys/${id}`, id)
    const { see } = await open({ prefix: 'odd keys' })
    expect(await see(ids)).toEqual(ids)
    expect(await see(ids, { content: false })).toEqual(ids.map(() => 'ok'))
  })

  test('an empty object exists, and a compressed one is its text', async () => {
    await server.put('empty', '')
    await server.put('packed', gzipSync('text'), { 'content-encoding': 'gzip' })
    const { see } = await open()
    expect(await see(['empty', 'packed', 'absent'])).toEqual(['', 'text', 'source_missing'])
    expect(await see(['empty', 'packed', 'absent'], { content: false })).toEqual(['ok', 'ok', 'source_missing'])
  })

  test('the spellings that this server takes for one key are refused', async () => {
    expect(await (await open()).see(['hr/pay', 'hr\\pay', 'hr//pay'])).toEqual([
      'pay',
      'source_forbidden',
      'source_forbidden',
    ])
  })

  test('a delete marker is a deletion', async () => {
    const xml = { 'content-type': 'application/xml' }
    const enabled = '<VersioningConfiguration><Status>Enabled</Status></VersioningConfiguration>'
    await server.asAdmin('PUT', '/docs?versioning', enabled, xml)
    await server.put('a', 'first')
    const { see } = await open()
    expect(await see(['a'])).toEqual(['first'])
    await server.remove('a')
    expect([await see(['a']), await see(['a'], { content: false })].flat()).toEqual([
      'source_missing',
      'source_missing',
    ])
  })

  async function expectOutage(settings: object, detail: string) {
    const { read } = await open(settings)
    const outage = { code: 'provider_unavailable', detail: expect.stringContaining(detail) }
    for (const content of [true, false])
      expect(await read(['hr/pay', 'absent'], { content })).toMatchObject([outage, outage])
  }

  test.each([
    [{ bucket: 'absent' }, 'The bucket does not exist'],
    [{ accessKeyId: 'unknown' }, 'does not accept'],
    [{ secretAccessKey: 'wrong' }, 'does not accept'],
    [{ accessKeyId: 'stranger', secretAccessKey: 'SECRET-of-stranger' }, "denies the gateway's own credentials"],
  ])('%j is neither a lost right nor a deletion', expectOutage)

  test('nor is a clock that is wrong', async () => {
    vi.setSystemTime(Date.now() - 3_600_000)
    await expectOutage({}, 'clock').finally(vi.useRealTimers)
  })
})
