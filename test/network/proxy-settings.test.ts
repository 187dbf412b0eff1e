import { afterEach, expect, test, vi } from 'vitest'
import { proxyFor, withProxyVariables } from '../../src/network/proxy/settings.js'
import { setProxyVariables } from './support.js'

afterEach(() => void vi.unstubAllEnvs())

const routeOf = (url: string) => proxyFor(new URL(url))?.url.origin ?? 'direct'

test('each scheme has its variable, and lower case comes first unless it is empty', () => {
  setProxyVariables({ HTTP_PROXY: 'upper.test:1' })
  expect([routeOf('http://a.test'), routeOf('https://a.test')]).toEqual(['http://upper.test:1', 'direct'])
  setProxyVariables({
    HTTP_PROXY: 'upper.test',
    http_proxy: 'lower.test',
    https_proxy: '',
    HTTPS_PROXY: 'https://s.test',
  })
  expect([routeOf('http://a.test'), routeOf('https://a.test')]).toEqual(['http://lower.test', 'https://s.test'])
})

test.each([
  [
    '',
    'localhost LOCALHOST. app.localhost 127.0.0.1 127.9.9.9 127.1 [::1] [::ffff:127.0.0.1] 0.0.0.0',
    'localhost.test 127.0.0.1.test 192.0.2.1',
  ],
  ['b.test, A.test', 'a.test sub.a.test a.test.', 'nota.test a.test.example'],
  ['.a.test *.b.test', 'a.test sub.a.test sub.b.test', 'c.test'],
  ['a.test:80,b.test:8080', 'a.test b.test:8080', 'a.test:81 b.test'],
  ['192.0.2.0/25,198.51.100.7', '192.0.2.9 198.51.100.7', '192.0.2.200 198.51.100.70 a.test'],
  ['2001:db8:1::/48,2001:db8::1,[2001:db8::2]:81', '[2001:db8:1::5] [2001:db8::1] [2001:db8::2]:81', '[2001:db8::2]'],
  ['192.0.2.0/99,192.0.2.0/,2.1,.,/', '', '192.0.2.1 a.test'],
  ['a.test,*', 'b.test 192.0.2.1', ''],
])('with NO_PROXY="%s", %s are direct', (NO_PROXY, direct, proxied) => {
  setProxyVariables({ HTTP_PROXY: 'proxy.test', NO_PROXY })
  const hosts = `${direct} ${proxied}`.trim().split(' ')
  expect(hosts.filter((host) => routeOf(`http://${host}`) === 'direct').join(' ')).toBe(direct)
})

test.each(['socks5://me:hunter2@p.test', 'http://me:hunter2@', 'http://me:1/hunter2@p.test', 'me:hunter2%@p.test'])(
  '%s is refused without its password, but only where it would be used',
  (https_proxy) => {
    setProxyVariables({ https_proxy })
    expect(() => routeOf('https://a.test')).toThrow(/^https_proxy must be (?!.*hunter2)/)
    expect(routeOf('https://localhost')).toBe('direct')
  },
)

test("a command's own variables win in either case", () => {
  setProxyVariables({ http_proxy: 'p.test', HTTPS_PROXY: 's.test', NO_PROXY: 'a.test' })
  const direct = 'a.test,localhost,127.0.0.1,::1'
  const inherited = { https_proxy: 's.test', HTTPS_PROXY: 's.test', no_proxy: direct, NO_PROXY: direct }
  expect(withProxyVariables({ HTTP_PROXY: '' })).toEqual({ HTTP_PROXY: '', ...inherited })
})
