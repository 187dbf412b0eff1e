// What `extract` adds to a gate once a document's text is known. The gateway is embedded, so no network hides it.
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { createGateway } from 'source-recheck'
import { pdfOf, textAt } from '../../test/extension/support/pdf.mjs'
import { interleave, latencyMs, report, timeMs } from '../support/measure.mjs'

const PAGES = 200
const LINES = 45
const WORDS = 'a refund is paid within thirty days of the purchase unless that item was on sale or made to order'.split(
  ' ',
)

function pageOf(page) {
  const wordAt = (line, at) => WORDS[(((page * LINES + line + 7) * (at + 3) ** 3) % 1009) % WORDS.length]
  const lineOf = (line) => `${page}.${line} ${Array.from({ length: 16 }, (_, at) => wordAt(line, at)).join(' ')}`
  return Array.from({ length: LINES }, (_, line) => textAt(50, 750 - 15 * line, lineOf(line))).join('')
}

export async function extract(rig, store) {
  const root = rig.folder()
  writeFileSync(join(root, 'manual.pdf'), pdfOf(Array.from({ length: PAGES }, (_, page) => pageOf(page))))
  const providers = { text: { type: 'files', root, extract: true }, bytes: { type: 'files', root } }
  const gateway = await createGateway({ database: await rig.database(store), providers })
  try {
    const run = await gateway.client({ retries: 10 }).run({ actor: 'alice' })
    const read = (provider) =>
      run.step('read', { uses: [] }, async (step) => (await step.read({ provider, id: 'manual.pdf' })).sourceHash)
    const firstMs = await timeMs(() => read('text'))
    const gates = [await read('text'), await read('bytes')].map((handle) => latencyMs(() => run.use(handle), 100))
    const title = `A gate over an unchanged PDF of ${PAGES} pages on ${store}, against one without extract`
    report(title, 'ms', await interleave(...gates), { must: 1.5, goal: 1.2 })
    console.log(`  Its first read, with the extraction, took ${firstMs.toFixed(0)} ms`)
  } finally {
    await gateway.close()
  }
}
