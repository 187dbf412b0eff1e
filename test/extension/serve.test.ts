import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { expect, test } from 'vitest'
import { serveProvider } from '../../src/extension/index.js'
import { atEnd } from '../support/scratch.js'
import { asker, openOne } from './support/reading.js'

test('refuses what the gateway would not send, and keeps an error to itself', async () => {
  const errors: unknown[] = []
  const recheck = () => Promise.reject('SECRET')
  const { url, close } = await serveProvider({ recheck }, { token: 't', onError: (error) => errors.push(error) })
  atEnd(close)
  const post = async (path: string, body: object, token = 't') => {
    const headers = { authorization: `Bearer ${token}` }
    const response = await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body) })
    return `${response.status}${await response.text()}`
  }
  const good = { ...asker, sources: [] }
  expect(await post('/recheck', good, 'wrong')).toBe('401')
  expect(await post('/recheck', asker)).toBe('400')
  expect(await post('/other', good)).toBe('404')
  expect(await post('/resolve', good)).toBe('501')
  expect(await post('/recheck', good)).toBe('500')
  expect(errors).toEqual(['SECRET'])
})

test("aborts the provider's signal when the gateway hangs up", async () => {
  const controller = new AbortController()
  let aborted: any
  const recheck = (_: unknown, { signal }: any) => {
    aborted = once(signal, 'abort')
    controller.abort()
    return aborted
  }
  const { url, close } = await serveProvider({ recheck })
  atEnd(close)
  const { see } = await openOne({ type: 'http', url })
  expect(await see(['a'], { signal: controller.signal })).toEqual(['deadline_exceeded'])
  await aborted
})

test('refuses a request from a web page', async () => {
  const { url, close } = await serveProvider({ recheck: () => ({ sources: [] }) })
  atEnd(close)
  const request = { method: 'POST', body: JSON.stringify({ ...asker, sources: [] }) }
  expect((await fetch(`${url}/recheck`, request)).status).toBe(200)
  expect((await fetch(`${url}/recheck`, { ...request, headers: { origin: 'null' } })).status).toBe(403)
})

test('will not listen beyond loopback without a token', async () => {
  await expect(serveProvider({}, { host: '0.0.0.0' })).rejects.toThrow('Set a token')
})

test('the subpath exports little, and loads no native module', () => {
  const script = `process.dlopen = () => process.exit(9); console.log(...Object.keys(await import('source-recheck/extension')))`
  const printed = execFileSync(process.execPath, ['--input-type=module', '-e', script], { encoding: 'utf8' })
  expect(printed).toBe('checkProvider defineProvider serveProvider\n')
})
