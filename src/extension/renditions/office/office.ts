import { encrypted, otherFormat, withoutText } from '../task.js'
import { Archive, Part } from './archive.js'
import { docxText } from './docx.js'
import { odtText } from './odt.js'
import { pptxText } from './pptx.js'
import { xlsxText } from './xlsx.js'

/** By the root element of the main part. */
const readers = new Map([
  ['document', docxText],
  ['presentation', pptxText],
  ['workbook', xlsxText],
])

/** A line that says only where something stands, or that there is a picture. */
const WITHOUT_WORDS = /^\[(slide \d+|sheet: .*|image: .*|object)\]$|^[\s|]*$/

function textOf(archive: Archive): string {
  const mediaType = archive.bytes('mimetype')?.toString()
  if (mediaType?.startsWith('application/vnd.oasis.opendocument.text')) {
    // Not parsed, since old manifests declare their namespace in a DTD.
    if (archive.bytes('META-INF/manifest.xml')?.includes(':encryption-data')) throw encrypted()
    return odtText(archive)
  }
  const [main] = new Part(archive).byType('officeDocument')
  const read = main?.name.endsWith('.xml') && readers.get(main.root.name)
  if (!main || !read) throw otherFormat()
  return read(main)
}

export async function officeText(bytes: Buffer): Promise<string> {
  const text = textOf(await Archive.open(bytes))
  if (text.split('\n').every((line) => WITHOUT_WORDS.test(line))) throw withoutText()
  return `${text}\n`
}
