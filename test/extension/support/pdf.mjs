import { deflateSync } from 'node:zlib'

export const streamOf = (bytes, entries = '') =>
  `<< /Length ${bytes.length} ${entries} >>\nstream\n${bytes.toString('latin1')}\nendstream`

/** A PDF with a page for each content stream. `/F` is Helvetica, and `objects` are numbered from 4. */
export function pdfOf(contents, { objects = [], page = '', resources = '', catalog = '', font } = {}) {
  const firstPage = 4 + objects.length
  const bodies = [
    `<< /Type /Catalog /Pages 2 0 R ${catalog} >>`,
    `<< /Type /Pages /Count ${contents.length} /Kids [${contents.map((_, at) => `${firstPage + 2 * at} 0 R`).join(' ')}] >>`,
    font ?? '<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>',
    ...objects,
    ...contents.flatMap((content, at) => [
      `<< /Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents ${firstPage + 2 * at + 1} 0 R
          /Resources << /Font << /F 3 0 R >> ${resources} >> ${page} >>`,
      streamOf(typeof content === 'string' ? deflateSync(content) : content, '/Filter /FlateDecode'),
    ]),
  ]
  let file = '%PDF-1.7\n'
  let table = `xref\n0 ${bodies.length + 1}\n0000000000 65535 f \n`
  for (const [at, body] of bodies.entries()) {
    table += `${String(file.length).padStart(10, '0')} 00000 n \n`
    file += `${at + 1} 0 obj\n${body}\nendobj\n`
  }
  const trailer = `trailer\n<< /Size ${bodies.length + 1} /Root 1 0 R >>\nstartxref\n${file.length}\n%%EOF\n`
  return Buffer.from(file + table + trailer, 'latin1')
}

export const textAt = (x, y, text) => `BT /F 10 Tf ${x} ${y} Td (${text}) Tj ET\n`
