import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { loadConfig } from '../../src/cli/config.js'
import { runCommand } from '../support/gateway.js'
import { scratchDir } from '../support/scratch.js'

const load = (content: string | Uint8Array) => loadConfig(join(scratchDir({ 'config.yaml': content }), 'config.yaml'))

afterEach(() => vi.unstubAllEnvs())

const YAML = '# The gateway\nlisten: 9000 # loopback\nproviders:\n  docs: { type: files, root: ./dökümanlar }\n'
const JSON_TEXT = JSON.stringify(
  { listen: '127.0.0.1:9000', providers: { docs: { type: 'files', root: './dökümanlar' } } },
  null,
  '\t',
)

test.each([
  ['YAML', YAML],
  ['YAML with a BOM and CRLF', `\ufeff${YAML.replaceAll('\n', '\r\n')}`],
  ['UTF-16', Buffer.from(`\ufeff${YAML}`, 'utf16le')],
  ['JSON with tabs and a BOM', `\ufeff${JSON_TEXT}`],
])('%s is read', (_, content) => {
  expect(load(content)).toMatchObject({
    listen: { host: '127.0.0.1', port: 9000 },
    deadlineMs: 3000,
    providers: { docs: { root: './dökümanlar' } },
  })
})

test('it listens on loopback unless told otherwise', () => {
  const listens = ['', 'providers:', 'listen: ":80"', 'listen: 0.0.0.0:80', 'listen: "[::1]:80"'].map(
    (text) => load(text).listen.host,
  )
  expect(listens).toEqual(['127.0.0.1', '127.0.0.1', '127.0.0.1', '0.0.0.0', '::1'])
})

test("a variable's value stays text, and may be a number", () => {
  vi.stubEnv('PLACE', 'a: b # ${c} $&')
  vi.stubEnv('WAIT', '250')
  expect(load('database: ${PLACE}/$${kept}\ndeadlineMs: ${WAIT}')).toMatchObject({
    database: 'a: b # ${c} $&/${kept}',
    deadlineMs: 250,
  })
})

test.each([
  ['deadlineMs: 3001', /config\.yaml:1:1: deadlineMs may be lowered/],
  ['\ndatabse: x', /config\.yaml:2:1: databse is not a known field.*the keys are database/],
  ['listen: localhost', /listen must be HOST:PORT/],
  ['database: ${constructor}', /database uses the environment variable constructor, which is not set/],
  ['providers:\n  docs:\n    type: ftp', /:3:5: providers\.docs\.type must be one of files/],
  ['providers:\n  docs: { type: files }', /providers\.docs\.root is required/],
  ['database: a\ndatabase: b', /:2:1: the file is not valid YAML/],
  ['providers:\n\tdocs: {}', /:2:1: the file is not valid YAML: Tabs/],
  ['- database', /must be a map of keys/],
  [Buffer.from('database: caf\xe9', 'latin1'), /not UTF-8/],
])('%s is refused with its place and cause', (content, message) => {
  expect(() => load(content)).toThrow(message)
})

test('a configuration error exits 2, and shows no secret', async () => {
  const cwd = scratchDir({
    'source-recheck.yaml': 'providers:\n  wiki: { type: http, url: "http://127.0.0.1:1", token: "hunter2 }',
  })
  const { status, stderr } = await runCommand('source-recheck', ['serve'], { cwd })
  expect([status, stderr.includes('source-recheck.yaml:'), stderr.includes('hunter2')]).toEqual([2, true, false])
  expect((await runCommand('source-recheck', ['serve'], { cwd: scratchDir() })).stderr).toContain('source-recheck init')
})
