import { readFileSync } from 'node:fs'
import { strFromU8, strToU8, unzipSync, zipSync } from 'fflate'
import { defineProvider } from '../../../src/extension/index.js'
import { openOne } from './reading.js'

export const fixture = (name: string) => readFileSync(new URL(`../../fixtures/documents/${name}`, import.meta.url))

/** Each part's new content, or what to replace in it. */
export type Edits = Record<string, string | [string | RegExp, string]>

/** A fixture with some of its parts edited. */
export function edited(name: string, edits: Edits): Buffer {
  const parts = unzipSync(fixture(name))
  for (const [part, edit] of Object.entries(edits)) {
    const before = strFromU8(parts[part] ?? new Uint8Array())
    const after = typeof edit === 'string' ? edit : before.replace(...edit)
    if (after === before) throw new Error(`The edit changes nothing in ${part}.`)
    parts[part] = strToU8(after)
  }
  return Buffer.from(zipSync(parts, { level: 1 }))
}

/** A provider with these settings. `textOf` gives the text of some bytes, or the code and detail of the refusal. */
export async function openRendering(settings: object) {
  const sources: object[] = []
  const provider = defineProvider({
    recheck: (request) => ({ sources: request.sources.map(({ id }) => ({ id, status: 'ok', ...sources[+id] })) }),
  })
  const { read } = await openOne({ ...provider, ...settings })
  async function textOf(content: string | Buffer, mediaType?: string): Promise<string> {
    const body = typeof content === 'string' ? { text: content } : { base64: content.toString('base64') }
    const [reading] = await read([String(sources.push({ ...body, mediaType }) - 1)])
    return reading.ok ? reading.content.bytes.toString() : `${reading.code}: ${reading.detail}`
  }
  return textOf
}
