import { type ChildProcess, fork } from 'node:child_process'
import { beforeEach, expect, onTestFinished, test, vi } from 'vitest'
import { defaultBounds } from '../../../src/extension/renditions/pool/bounds.js'
import { Pool } from '../../../src/extension/renditions/pool/pool.js'
import { sha256 } from '../../../src/protocol/digest.js'
import { scratchDir } from '../../support/scratch.js'
import { fixture } from '../support/documents.js'
import { pdfOf, streamOf, textAt } from '../support/pdf.mjs'
import { MIB, openOne } from '../support/reading.js'

vi.mock('node:child_process', { spy: true })
beforeEach(() => void vi.mocked(fork).mockClear())

const children = (): ChildProcess[] => vi.mocked(fork).mock.results.map(({ value }) => value)

function openPool(bounds: Partial<typeof defaultBounds> = {}) {
  const pool = new Pool({ ...defaultBounds, ...bounds })
  onTestFinished(() => pool.close())
  const render = (bytes: Buffer, task: any) => pool.render(bytes, sha256(bytes), task)
  return {
    pool,
    pdf: (bytes: Buffer) => render(bytes, { kind: 'pdf' }),
    text: (text: string) => render(Buffer.from(text), { kind: 'text', encoding: 'utf-8' }),
    json: (text: string) => render(Buffer.from(text), { kind: 'json', encoding: 'utf-8', keeps: false, pointers: [] }),
  }
}

/** Each of nine forms draws the next ten times. */
function endless(name = 'a'): Buffer {
  const form = (next: number) => `/Subtype /Form /BBox [0 0 1 1] /Resources << /XObject << /X ${next} 0 R >> >>`
  const objects = Array.from({ length: 9 }, (_, at) =>
    streamOf(Buffer.from(at < 8 ? '/X Do '.repeat(10) : ' '), form(5 + at)),
  )
  return pdfOf([`${textAt(9, 9, name)}/X Do`], { objects, resources: '/XObject << /X 4 0 R >>' })
}

const refusal = (code: string, cause: string) => ({ ok: false, code, detail: expect.stringContaining(cause) })

test('a document that takes too long is refused, and not tried again', async () => {
  const { pdf } = openPool({ cpuMs: 300 })
  for (const _ of [1, 2]) expect(await pdf(endless())).toEqual(refusal('source_unreadable', 'limit of 0.3 s'))
  expect(children()).toHaveLength(1)
})

test('a source that takes too much memory is refused, and the next one is read', async () => {
  const { json, text } = openPool({ memoryBytes: 160 * MIB })
  expect(await json(`[${'[1],'.repeat(4_000_000)}1]`)).toEqual(refusal('source_unreadable', '160 MiB of memory'))
  expect(await text('a')).toMatchObject({ ok: true })
})

test('a process that was killed is retryable, and the retry reads the source', async () => {
  const { text } = openPool()
  const first = text('a')
  await vi.waitUntil(() => children()[0], { interval: 1 })
  children()[0]!.kill('SIGKILL')
  expect(await first).toEqual(refusal('provider_unavailable', 'ended early'))
  expect(await text('a')).toMatchObject({ ok: true, hash: sha256('a') })
})

test('a process that does not answer is ended, which is retryable', async () => {
  expect(await openPool({ wallMs: 100 }).pdf(endless())).toEqual(refusal('provider_unavailable', 'ended early'))
})

test('slow documents make room for a quick one, and end with the pool', async () => {
  const { pool, pdf, text } = openPool({ quickMs: 2000 })
  const settled = vi.fn()
  const slow = ['a', 'b'].map((name) => pdf(endless(name)).finally(settled))
  expect(await text('a')).toMatchObject({ ok: true })
  expect(settled).not.toHaveBeenCalled()
  pool.close()
  expect(await Promise.all(slow)).toMatchObject([{ code: 'provider_unavailable' }, { code: 'provider_unavailable' }])
})

test('a source that must give way to other slow ones is read later', async () => {
  const { text } = openPool({ quickMs: 1 })
  const texts = ['a', 'b', 'c', 'd']
  expect(await Promise.all(texts.map(text))).toMatchObject(texts.map((each) => ({ hash: sha256(each) })))
  expect(children().some(({ killed }) => killed)).toBe(true)
})

test('a full queue is retryable, and callers share the job for one source', async () => {
  const { text } = openPool({ waitingBytes: 5000 })
  expect(await Promise.all(['a', 'a', 'b'].map(text))).toMatchObject([
    { ok: true },
    { ok: true },
    { code: 'overloaded' },
  ])
  expect(await text('b')).toMatchObject({ ok: true })
})

test('the cache drops what was used longest ago', async () => {
  const { pool, text } = openPool({ cachedBytes: 2500 })
  for (const each of ['a', 'b', 'a', 'c']) await text(each)
  pool.close()
  expect(await Promise.all(['a', 'b', 'c'].map(text))).toMatchObject([{ ok: true }, { ok: false }, { ok: true }])
})

test('an extraction goes on after the deadline, and the retry finds it done', async () => {
  const { see } = await openOne({ type: 'files', root: scratchDir({ 'a.pdf': fixture('policy.pdf') }), extract: true })
  const deadline = new AbortController()
  const first = see(['a.pdf'], { signal: deadline.signal })
  const child = await vi.waitUntil(() => children()[0], { interval: 1, timeout: 30_000 })
  const answered = new Promise((resolve) => child.once('message', resolve))
  deadline.abort()
  expect(await first).toEqual(['deadline_exceeded'])
  await answered
  child.kill('SIGKILL')
  expect(await see(['a.pdf'])).toEqual([expect.stringContaining('Refund policy')])
  expect(children()).toHaveLength(1)
})
