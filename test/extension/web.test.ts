import { once } from 'node:events'
import { gzipSync } from 'node:zlib'
import { expect, test, vi } from 'vitest'
import { flood, listen, MIB, openOne } from './support/reading.js'

async function site(handler: (request: any, response: any) => unknown, more = {}) {
  const paths: string[] = []
  const { url } = await listen((request, response) => {
    paths.push(request.url!)
    handler(request, response)
  })
  return { ...(await openOne({ type: 'web', url: `${url}/wiki`, ...more })), paths, url }
}

test('statuses map to reasons, each for its own source', async () => {
  const { see } = await site((request, response) => response.writeHead(Number(request.url.slice(6))).end('body'))
  const expected = {
    200: 'body',
    206: 'provider_unavailable',
    304: 'provider_unavailable',
    400: 'source_unreadable',
    401: 'source_forbidden',
    403: 'source_forbidden',
    404: 'source_missing',
    410: 'source_missing',
    429: 'provider_unavailable',
    503: 'provider_unavailable',
  }
  expect(await see(Object.keys(expected))).toEqual(Object.values(expected))
})

test('no id leaves the base', async () => {
  const { see, paths, url } = await site((request, response) => response.end(request.url))
  const climbing = [
    '../admin',
    'a/../../admin',
    '%2e%2E/admin',
    '..%2fadmin',
    '%252e%252e/admin',
    '..;/admin',
    '..\\admin',
  ]
  const ids = [...climbing, '.\t./admin', '/admin', `${url}/admin`, url.slice(5), 'a#b', './a']
  expect(await see(ids)).toEqual(ids.map(() => 'source_forbidden'))
  expect(paths).toEqual([])
  expect(await see(['.', 'é b?q=../x', 'a%2Fb'])).toEqual(['/wiki/', '/wiki/%C3%A9%20b?q=../x', '/wiki/a%2Fb'])
})

test('a redirect is followed only below the base', async () => {
  const elsewhere = await site((_, response) => response.end('elsewhere'))
  const targets: any = { in: 'page', out: '/admin', near: '/wiki-old/a', sly: '/wiki/..%2fadmin', loop: 'loop' }
  targets.far = `${elsewhere.url}/wiki/page`
  const { see, paths } = await site((request, response) => {
    const location = targets[request.url.slice(6)]
    response.writeHead(location ? 302 : 200, location && { location }).end('page')
  })
  const ids = ['in', 'loop', 'out', 'near', 'sly', 'far']
  expect(await see(ids)).toEqual(['page', 'source_unreadable', ...Array(4).fill('source_forbidden')])
  expect([...paths.filter((path) => !/^\/wiki\/\w+$/.test(path)), ...elsewhere.paths]).toEqual([])
})

test('a body that changes under the same ETag is seen, and no cache is invited', async () => {
  let version = 0
  const { see } = await site(({ headers }, response) => {
    const isCacheable = headers['if-none-match'] || !headers['cache-control']?.includes('no-cache')
    response.writeHead(200, { etag: '"same"', 'cache-control': 'max-age=3600' }).end(`${isCacheable ? 0 : ++version}`)
  })
  expect([await see(['a']), await see(['a'])]).toEqual([['1'], ['2']])
})

test("a selector leaves out a page's clock and tokens; without one they are a change", async () => {
  const page = (_: any, response: any) => {
    const now = performance.now()
    const main = `<h1>Caf\xe9</h1><div class="c">A &amp; B<script>t=${now}</script><input type="hidden" value="${now}"></div>`
    response.writeHead(200, { 'content-type': 'text/html; charset=iso-8859-1' })
    response.end(Buffer.from(`<p>${now}</p><main class="c" data-nonce="${now}">${main}</main>`, 'latin1'))
  }
  const whole = await site(page)
  expect(await whole.see(['a'])).not.toEqual(await whole.see(['a']))
  expect(await (await site(page, { selector: '.c' })).see(['a', 'b'])).toEqual(['Café\nA & B', 'Café\nA & B'])
  expect(await (await site(page, { selector: 'article' })).see(['a'])).toEqual(['source_unreadable'])
})

test('a body is bounded, also one without end or compressed, and one that is cut short is an outage', async () => {
  const { see } = await site(({ url }, response) => {
    if (url.endsWith('flood')) return flood(response, '', 'x')
    if (url.endsWith('cut'))
      return response.writeHead(200, { 'content-length': 9 }).write('a', () => response.destroy())
    response.writeHead(200, { 'content-encoding': 'gzip' })
    response.end(gzipSync(url.endsWith('bomb') ? Buffer.alloc(17 * MIB) : 'plain'))
  })
  expect(await see(['flood', 'bomb', 'zipped'])).toEqual(['limit_exceeded', 'limit_exceeded', 'plain'])
  expect(await see(['cut'])).toEqual(['provider_unavailable'])
})

test('the actor header keeps actors apart', async () => {
  const { see } = await site(({ headers }, response) => response.end(headers['x-user']), { actorHeader: 'X-User' })
  expect(await see(['a'], { actor: 'a@b é%\r\n' })).toEqual(['a@b%20%C3%A9%25%0D%0A'])
})

test.each([{}, { selector: 'main' }])('an abort hangs up (%j)', async (more) => {
  const controller = new AbortController()
  let closed: any
  const { see } = await site((_, response) => {
    closed = once(response, 'close')
    response.write('a', () => controller.abort())
  }, more)
  expect(await see(['a'], { signal: controller.signal })).toEqual(['deadline_exceeded'])
  await closed
})

test.each([1, 2])('a healthy page is read after %i that timed out in the parser', async (count) => {
  let controller = new AbortController()
  const handler = ({ url }: any, response: any) => {
    if (url.endsWith('healthy')) return response.end('<main>fine</main>')
    // The selector looks at all earlier siblings of each paragraph, which takes many minutes.
    response.end('<p>a</p>'.repeat(300_000), () => setTimeout(() => controller.abort(), 1000))
  }
  const { see } = await site(handler, { selector: 'main, h1 ~ p' })
  for (let page = 0; page < count; page++) {
    controller = new AbortController()
    expect(await see(['stuck'], { signal: controller.signal })).toEqual(['deadline_exceeded'])
  }
  expect(await see(['healthy'])).toEqual(['fine'])
})

test('a check of the right alone keeps its connection if the body is short', async () => {
  const sockets = new Set()
  const { url } = await listen(({ socket }, response) => {
    sockets.add(socket)
    response.writeHead(200, { 'content-type': 'text/plain', 'content-length': 200_000 }).end(Buffer.alloc(200_000))
  })
  const { see } = await openOne({ type: 'web', url })
  let reads = 0
  await vi.waitFor(
    async () => {
      expect(await see(['a'], { content: false })).toEqual(['ok'])
      expect(sockets.size).toBeLessThan(++reads)
    },
    { timeout: 20_000 },
  )
})
