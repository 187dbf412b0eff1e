// Makes the documents of test/fixtures/documents and examples/documents anew. It needs LibreOffice's `soffice`.
import { execFileSync } from 'node:child_process'
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { extname, join } from 'node:path'
import { fileURLToPath, pathToFileURL } from 'node:url'

const root = fileURLToPath(new URL('..', import.meta.url))
const fixtures = join(root, 'test/fixtures/documents')
const example = join(root, 'examples/documents')
const scratch = mkdtempSync(join(tmpdir(), 'documents-'))

function convert(source, target, pdfOptions) {
  const ending = extname(target).slice(1)
  const filter = pdfOptions ? `pdf:writer_pdf_Export:${JSON.stringify(pdfOptions)}` : ending
  const input = join(scratch, `in${extname(source)}`)
  copyFileSync(source, input)
  const profile = `-env:UserInstallation=${pathToFileURL(join(scratch, 'profile'))}`
  execFileSync('soffice', [profile, '--headless', '--convert-to', filter, '--outdir', join(scratch, 'out'), input])
  copyFileSync(join(scratch, 'out', `in.${ending}`), target)
}

const sourceOf = (name) => join(fixtures, 'sources', name)

/** The policy's fonts and page, without its header and footer, around other paragraphs. */
function documentOf(...paragraphs) {
  const body = `<office:text>${paragraphs.map((text) => `<text:p>${text}</text:p><text:p/>`).join('')}</office:text>`
  const xml = readFileSync(sourceOf('policy.fodt'), 'utf8')
    .replace(/<style:header>.*<\/style:footer>/s, '')
    .replace(/<office:text>.*<\/office:text>/s, body)
  writeFileSync(join(scratch, 'text.fodt'), xml)
  return join(scratch, 'text.fodt')
}

const yes = { type: 'boolean', value: 'true' }
const refunds = (days, desk) => [
  `A refund is paid within ${days} days of the purchase, to the card that was charged.`,
  `Parcels that come back are opened at the ${desk} desk.`,
]

try {
  for (const ending of ['odt', 'docx']) convert(sourceOf('policy.fodt'), join(fixtures, `policy.${ending}`))
  convert(sourceOf('policy.fodt'), join(fixtures, 'policy.pdf'), { ExportNotes: yes })
  convert(sourceOf('prices.fods'), join(fixtures, 'prices.xlsx'))
  convert(sourceOf('launch.fodp'), join(fixtures, 'launch.pptx'))
  convert(join(fixtures, 'policy.docx'), join(fixtures, 'saved-again.docx'))
  const password = { EncryptFile: yes, DocumentOpenPassword: { type: 'string', value: 'secret' } }
  convert(documentOf('Locked.'), join(fixtures, 'locked.pdf'), password)

  convert(documentOf(...refunds(30, 'recieving')), join(example, 'folder/refunds.pdf'))
  convert(documentOf(...refunds(30, 'receiving')), join(example, 'edits/typo-fixed.pdf'))
  convert(documentOf(...refunds(14, 'receiving')), join(example, 'edits/days-cut.pdf'))
  const travel = ['Trains are booked in second class.', 'A hotel may cost up to 140 euros a night.']
  convert(documentOf(...travel), join(example, 'folder/travel.docx'))
} finally {
  rmSync(scratch, { recursive: true })
}
