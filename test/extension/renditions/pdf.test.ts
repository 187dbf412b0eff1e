// Another text for the same bytes would deny every stored output. A text here may change only if it hid a change.
import { constants, deflateRawSync, deflateSync } from 'node:zlib'
import { expect, test } from 'vitest'
import { fixture, openRendering } from '../support/documents.js'
import { pdfOf, streamOf, textAt } from '../support/pdf.mjs'

const textOf = await openRendering({ extract: true })
const tabs = (count: number) => '\t'.repeat(count)

test('the text of policy.pdf is fixed', async () => {
  expect(await textOf(fixture('policy.pdf'))).toBe(`Draft, not in force

Refund policy
A refund is [struck: not] paid within thirty days.[sup: 1]
Postage is [struck: never]always returned.
The fee is €20 for 10[sup: 2] items.
Use the form to ask. [link: the form → https://example.com/form]
3.Pack the item.
a)Add the receipt.
4.Send it.
Plan${tabs(8)}Fee${tabs(8)}Limit
Basic${tabs(16)}50
${tabs(9)}5
Zahlung in Köln.
${tabs(3)}המחיר הוא 20 שקלים

1 Except on sale items.
Page 1

${tabs(9)}Ask before you promise.
[comment: Legal has not agreed.]
`)
})

/** "not" stands from 119.5 to 133.4. */
const LINE = textAt(100, 700, 'It is not due')
const OVER_NOT = '119 697 15 12 re f\n'
const annotated = (entries: string, objects: string[] = []) => ({
  page: `/Annots [<< /Type /Annot /Rect [119 697 134 709] ${entries} >>]`,
  objects,
})
const QUAD = '/QuadPoints [119 709 134 709 119 697 134 697]'
const LAYER = {
  objects: ['<< /Type /OCG /Name (a) >>'],
  resources: '/Properties << /L 4 0 R >>',
  catalog: '/OCProperties << /OCGs [4 0 R] /D << /OFF [4 0 R] >> >>',
}

test.each([
  ['a line through a word', [`${LINE}119 703 m 134 703 l S`], {}, 'It is [struck: not] due'],
  ['a thin box through a word', [`${LINE}119 702.5 15 0.6 re f`], {}, 'It is [struck: not] due'],
  ['a line under a word', [`${LINE}119 699 m 134 699 l S`], {}, 'It is not due'],
  ['a turned page', [`${LINE}119 703 m 134 703 l S`], { page: '/Rotate 90' }, 'It is [struck: not] due'],
  ['a box over a word', [LINE + OVER_NOT], {}, 'It is [covered: not] due'],
  ['a box behind a word', [`1 1 0 rg ${OVER_NOT}0 g ${LINE}`], {}, 'It is not due'],
  [
    'a box that can be seen through',
    [`${LINE}/G gs ${OVER_NOT}`],
    { resources: '/ExtGState << /G << /ca 0.3 >> >>' },
    'It is not due',
  ],
  ['words without ink', [`${LINE}3 Tr ${textAt(100, 688, 'or')}`], {}, 'It is not due\n[hidden: or]'],
  ['the text that OCR has put on a scan', [`3 Tr ${LINE}`], {}, 'It is not due'],
  ['words that are clipped off', [`0 0 118 800 re W n ${LINE}`], {}, 'It is [hidden: not due]'],
  ['a layer that is switched off', [`/OC /L BDC ${LINE}EMC`], LAYER, '[hidden: It is not due]'],
  ['words that are set apart by distance', ['BT /F 10 Tf 100 700 Td [(W) 80 (e) -280 (pay)] TJ ET'], {}, 'We pay'],
  ['a page without its checksum', [deflateSync(LINE).subarray(0, -4)], {}, 'It is not due'],
  ['a page without text', [LINE, '', LINE], {}, 'It is not due\n\n[page without text]\n\nIt is not due'],
  ['a strike-out annotation', [LINE], annotated(`/Subtype /StrikeOut ${QUAD}`), 'It is [struck: not] due\n[strikeout]'],
  [
    'a highlight with a remark',
    [LINE],
    annotated(`/Subtype /Highlight /C [1 1 0] /Contents (Why?) ${QUAD}`),
    'It is not due\n[highlight: Why?]',
  ],
  [
    'a stamp',
    [LINE],
    annotated('/Subtype /Stamp /Rect [100 600 140 612] /AP << /N 4 0 R >>', [
      streamOf(
        Buffer.from(textAt(0, 2, 'VOID')),
        '/Subtype /Form /BBox [0 0 40 12] /Resources << /Font << /F 3 0 R >> >>',
      ),
    ]),
    'It is not due\n\nVOID\n[stamp]',
  ],
  [
    'a form field',
    [LINE],
    annotated('/Subtype /Widget /FT /Tx /T (amount) /V (250)'),
    'It is not due\n[field: amount = 250]',
  ],
])('%s', async (_, contents, options, text) => {
  expect(await textOf(pdfOf(contents, options))).toBe(`${text}\n`)
})

function bomb(): Buffer {
  const block = deflateRawSync(Buffer.alloc(2 ** 20, ' '), { finishFlush: constants.Z_FULL_FLUSH })
  return Buffer.concat([Buffer.from('789c', 'hex'), ...new Array(4000).fill(block)])
}

const JAPANESE = `<< /Type /Font /Subtype /Type0 /BaseFont /HeiseiMin-W3 /Encoding /90ms-RKSJ-H
  /DescendantFonts [<< /Type /Font /Subtype /CIDFontType0 /FontDescriptor << /FontName /HeiseiMin-W3 /Flags 4 >> >>] >>`

test.each([
  ['a PDF with a password', () => fixture('locked.pdf'), 'is encrypted'],
  ['a scan', () => pdfOf([OVER_NOT]), 'has no text'],
  ['a PDF that was cut short', () => fixture('policy.pdf').subarray(0, 20_000), 'is damaged'],
  ['an update that was cut short', () => Buffer.concat([pdfOf([LINE]), Buffer.from('9 0 obj\n<<')]), 'is damaged'],
  ['a page that does not unpack', () => pdfOf([LINE, Buffer.from('garbage')]), 'is damaged'],
  ['a page that unpacks in part', () => pdfOf([LINE, deflateSync(LINE).subarray(0, 30)]), 'is damaged'],
  ['a page that unpacks without end', () => pdfOf([bomb()]), 'unpacks to more than'],
  [
    'a font that needs a table of its own',
    () => pdfOf([LINE], { font: JAPANESE }),
    "font whose characters can't be told",
  ],
  ['a portfolio', () => pdfOf([LINE], { catalog: '/Collection << /View /D >>' }), 'portfolio'],
])('%s is refused', async (_, bytesOf, cause) => {
  expect(await textOf(bytesOf())).toMatch(new RegExp(`^source_unreadable: .*${cause}`))
})
